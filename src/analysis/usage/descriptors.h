/* descriptors.h: follow which file each descriptor stands for, and what I/O a system call did. */
#pragma once

#include "analysis/usage/host.h"

void descriptors_exec(struct process *process);

/* NULL if the trace has not shown what was opened there. */
const char *descriptor_name(const struct process *process, int64_t descriptor);
/* `name` must live as long as the host. `flags` are those of open(2). */
void descriptor_open(struct process *process, int64_t descriptor, const char *name, int64_t flags);

/* These apply task->call: on its entry, and with its result. */
void descriptors_enter_call(const struct task *task);
void descriptors_leave_call(struct host *host, const struct task *task, int64_t result);

/* The files that task->call moves its result's worth of bytes from and to; NULL for none. One
 * whose name is not known is called after its number and process. */
struct transfer {
    const char *from, *to;
};

struct transfer descriptors_transfer(struct host *host, const struct task *task);
