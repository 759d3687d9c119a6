/* lttng_kernel.h: system calls, signals and the life of processes, as lttng-modules names them. */
#pragma once

#include "formats/lttng/lttng_schedule.h"

/* System calls are declared as they are met: babeltrace2 --debug-info aborts on a gap in the ids.
 */
struct kernel_trace {
    GString *metadata;
    uint32_t event_count;
    uint32_t *entry_ids; /* by system call number; 0 until it is declared */
    GHashTable *execs;   /* by pid: the number of its latest execve or execveat */
    struct schedule *schedule;
};

struct kernel_thread {
    struct kernel_trace *trace;
    struct lttng_stream stream;
    uint64_t number, arguments[6]; /* of its latest system call */
    struct track caller; /* as it began that call, if nothing was written since; else zero */
};

void kernel_trace_init(struct kernel_trace *trace, const struct view *view);
void kernel_trace_clear(struct kernel_trace *trace);
/* After the last event. */
ff_status kernel_trace_write_switches(struct kernel_trace *trace, const struct export_job *job,
                                      ff_error *error);

void lttng_kernel_event(struct kernel_thread *thread, const struct track *track,
                        const ff_event *event);
