/* image.h: tell the recorder about processes and the programs they run. */
#pragma once

#include "engine/base/thread.h"

#include <sys/prctl.h>

/* What the trace says of this image; a fork's child repeats it. */
void image_describe(const uint64_t *auxv, size_t auxv_count, char *const *argv);
void image_announce(struct process *process, ff_image_origin origin, uint32_t parent);
void image_announce_untraced(const struct process *process, const char *path, const char *why,
                             char *const *argv);
void image_announce_child(int32_t pid);

/* What /proc shows of the process's memory. A kernel without checkpoint support refuses it. */
void image_set_layout(const struct prctl_mm_map *map);
/* Makes the kernel's own break the program's. */
void image_move_break(uint64_t start, uint64_t end);
