/* lttng_kernel.h: system calls, signals and the life of processes, as lttng-modules names them. */
#pragma once

#include "export/lttng_stream.h"

/* It grows as system calls are met, since babeltrace2 --debug-info aborts on a gap in the ids. */
struct kernel_metadata {
    GString *text;
    uint32_t event_count;
    uint32_t *entry_ids; /* by system call number; 0 until it is declared */
};

struct kernel_thread {
    struct kernel_metadata *metadata;
    struct lttng_stream stream;
    uint64_t number, arguments[6]; /* of its latest system call */
};

void kernel_metadata_init(struct kernel_metadata *metadata, const struct view *view);
void kernel_metadata_clear(struct kernel_metadata *metadata);

void lttng_kernel_event(struct kernel_thread *thread, const struct track *track,
                        const ff_event *event);
