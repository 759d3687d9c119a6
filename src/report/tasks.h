/* tasks.h: what each thread did within the selection, and the system calls of each part. */
#pragma once

#include "report/scopes.h"

struct thread_tally {
    struct task_id task;
    char *name; /* the latest */
    uint64_t instructions, syscalls;
    /* Private from here on. */
    struct syscall_tally *open_call;
    uint64_t open_since;
};

/* Times are in nanoseconds. */
struct syscall_tally {
    uint64_t number; /* first, as it is the key */
    uint64_t calls, failed, time, longest;
};

struct tasks {
    GPtrArray *threads; /* of struct thread_tally, as they started */
    /* Private from here on. */
    const struct scopes *scopes;
    struct thread_tally **by_index;
    GPtrArray *syscalls; /* for each part, a set of struct syscall_tally */
};

void tasks_init(struct tasks *tasks, const struct view *view, const struct scopes *scopes);
void tasks_add(struct tasks *tasks, const ff_batch *batch);
void tasks_clear(struct tasks *tasks);

/* A new array that owns the scope's struct syscall_tally, in no order. */
GPtrArray *tasks_syscalls(const struct tasks *tasks, struct task_id scope);
/* The name of a thread, or of a process's first; "" for all. */
const char *tasks_name(const struct tasks *tasks, struct task_id scope);
