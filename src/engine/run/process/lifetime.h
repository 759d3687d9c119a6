/* lifetime.h: the start and end of threads, processes and images. */
#pragma once

#include "engine/base/thread.h"

/* ---- image.c ---- */

/* What the trace says of this image; a fork's child repeats it. */
void image_describe(const uint64_t *auxv, size_t auxv_count, char *const *argv);
void image_announce(struct process *process, ff_image_origin origin, uint32_t parent);
void image_announce_untraced(const struct process *process, const char *path, const char *why,
                             char *const *argv);
void image_announce_child(int32_t pid);

/* ---- clone.c ---- */

long emulate_clone(struct thread *thread, const uint64_t *arguments);
long emulate_clone3(struct thread *thread, const uint64_t *arguments);
long emulate_fork(struct thread *thread, const uint64_t *arguments);
long emulate_vfork(struct thread *thread, const uint64_t *arguments);

/* ---- exec.c ---- */

long emulate_execve(struct thread *thread, const uint64_t *arguments);
long emulate_execveat(struct thread *thread, const uint64_t *arguments);

/* ---- exit.c ---- */

long emulate_exit(struct thread *thread, const uint64_t *arguments);
long emulate_exit_group(struct thread *thread, const uint64_t *arguments);
_Noreturn void lifetime_die(struct thread *thread, int signal);
