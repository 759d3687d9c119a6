/* scopes.h: the choices of the page's filter, which are everything, a process or a thread.
 *
 * The walk keeps its counts by part: a set of threads that no scope divides. A scope's figures are
 * the sums over its parts, so they are as exact as those of a command with --pid or --tid. */
#pragma once

#include "model/select.h"
#include "util/order.h"

enum { MOST_PROCESS_SCOPES = 32, MOST_THREAD_SCOPES = 32 };

/* A thread, through all its images. With a `tid` of 0 a process, and with a `pid` of 0 too, all. */
struct task_id {
    int32_t pid, tid;
};

struct scopes {
    GArray *scopes; /* of struct task_id: all, then each process before its threads */
    GArray *parts;  /* likewise, where a 0 stands for those that have no scope of their own */
    uint32_t *part_of_thread; /* by index */
    bool is_cut;              /* there were more than the limits allow, so these are the busiest */
};

void scopes_init(struct scopes *scopes, const struct view *view);
void scopes_clear(struct scopes *scopes);

/* Of some list: all threads together get `most`. The other scopes share twice that, but each gets
 * at least `least`. */
static inline unsigned scope_limit(const struct scopes *scopes, struct task_id scope, unsigned most,
                                   unsigned least)
{
    return scope.pid ? CLAMP(2 * most / (scopes->scopes->len - 1), least, most) : most;
}

static inline bool scope_has(struct task_id scope, struct task_id task)
{
    return (!scope.pid || scope.pid == task.pid) && (!scope.tid || scope.tid == task.tid);
}

static inline bool scope_has_part(const struct scopes *scopes, struct task_id scope, guint part)
{
    return scope_has(scope, g_array_index(scopes->parts, struct task_id, part));
}

static inline struct task_id task_id_of(const ff_thread *thread)
{
    return (struct task_id){thread->image->pid, thread->tid};
}

/* For a hash table without functions of its own. */
static inline void *task_key(struct task_id task)
{
    return GSIZE_TO_POINTER((gsize)task.pid << 32 | (uint32_t)task.tid);
}
