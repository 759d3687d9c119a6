/* usage_own.c: feed `top` from the events of our own traces. */
#include "analysis/usage/usage_own.h"
#include "abi/syscalls.h"
#include "analysis/usage/descriptors.h"
#include "model/walk/walk.h"

#include <sched.h>

struct thread_state {
    struct task *task;
    bool running;
    int64_t since;
};

struct feed {
    struct usage *usage;
    struct host *host;
    struct thread_state *threads; /* by index */
    GHashTable *spawned;          /* the set of tids that were made and have not started yet */
};

/* A child may start before its parent's report of it is read. */
static struct task *start_thread(struct feed *feed, const ff_thread *thread)
{
    const ff_image *image = thread->image;
    bool is_first = thread->tid == image->pid;
    bool is_forked = image->origin == FF_IMAGE_FORK || image->origin == FF_IMAGE_VFORK;
    if (is_first && is_forked && image->parent &&
        !g_hash_table_remove(feed->spawned, GINT_TO_POINTER(thread->tid))) {
        host_spawn(feed->host, host_task(feed->host, image->parent->pid), thread->tid, image->pid);
        g_hash_table_add(feed->spawned, GINT_TO_POINTER(thread->tid));
    }
    struct task *task = host_task(feed->host, thread->tid);
    host_set_ids(feed->host, task, image->pid, image->ppid);
    if (is_first && image->origin == FF_IMAGE_EXEC)
        descriptors_exec(task->process);
    if (!task->name || (is_first && !is_forked))
        host_set_name(feed->host, task, image->name);
    task->call.name = NULL;
    return task;
}

/* Here rather than at the child's start, since the parent may close descriptors in between. */
static void spawn_child(struct feed *feed, const struct task *parent, const ff_event *event)
{
    int32_t tid = (int32_t)event->spawn.tid;
    if (event->spawn.clone_flags & CLONE_THREAD ||
        g_hash_table_remove(feed->spawned, GINT_TO_POINTER(tid)))
        return;
    host_spawn(feed->host, parent, tid, tid);
    g_hash_table_add(feed->spawned, GINT_TO_POINTER(tid));
}

static void enter_call(struct feed *feed, struct task *task, const ff_event *event)
{
    task->call = (struct open_call){
        .name = host_text(feed->host, syscall_label(event->syscall.number).text),
        .path = event->data_size ? host_text(feed->host, (const char *)event->data) : NULL,
        .time = (int64_t)event->time,
    };
    for (int i = 0; i < CALL_ARGUMENTS; i++)
        task->call.arguments[i] = (int64_t)event->syscall.arguments[i];
    descriptors_enter_call(task);
    usage_add_entry(feed->usage, task);
}

static void leave_call(struct feed *feed, struct task *task, const ff_event *event)
{
    int64_t result = event->syscall_return.result;
    if (!task->call.name)
        return;
    usage_add_exit(feed->usage, feed->host, task, (int64_t)event->time, result);
    descriptors_leave_call(feed->host, task, result);
    task->call.name = NULL;
}

static void set_running(struct feed *feed, struct thread_state *thread, int64_t time, bool running)
{
    if (thread->running)
        usage_add_cpu(feed->usage, thread->task, CPU_OUTSIDE_CALLS, thread->since, time);
    thread->running = running;
    thread->since = time;
}

static ff_status feed_batch(void *state, const ff_batch *batch, G_GNUC_UNUSED ff_error *error)
{
    struct feed *feed = state;
    const ff_event *event = batch->event;
    if (!event)
        return FF_OK;
    struct thread_state *thread = &feed->threads[batch->thread->index];
    int64_t time = (int64_t)event->time;
    feed->usage->end = MAX(feed->usage->end, time);
    if (!thread->task)
        thread->task = start_thread(feed, batch->thread);
    switch (event->type) {
    case FF_EVENT_SYSCALL:
        set_running(feed, thread, time, false);
        enter_call(feed, thread->task, event);
        break;
    case FF_EVENT_SYSCALL_RETURN:
        leave_call(feed, thread->task, event);
        set_running(feed, thread, time, true);
        break;
    case FF_EVENT_THREAD_START:
    case FF_EVENT_REGION_START:
    case FF_EVENT_SIGNAL:
        set_running(feed, thread, time, true);
        break;
    case FF_EVENT_THREAD_END:
    case FF_EVENT_REGION_END:
        set_running(feed, thread, time, false);
        break;
    case FF_EVENT_RENAME:
        host_set_name(feed->host, thread->task, (const char *)event->data);
        break;
    case FF_EVENT_SPAWN:
        spawn_child(feed, thread->task, event);
        break;
    default:
        break;
    }
    return usage_too_long(feed->usage) ? FF_END : FF_OK;
}

static void add_instructions(struct feed *feed, const ff_trace *trace)
{
    const ff_thread *thread;
    for (uint32_t i = 0; (thread = ff_trace_thread(trace, i)); i++) {
        if (!feed->threads[i].task)
            feed->threads[i].task = start_thread(feed, thread);
        usage_add_counter(feed->usage, feed->threads[i].task, "instructions", 0,
                          thread->instructions);
    }
}

ff_status usage_from_view(struct usage *usage, const struct view *view, ff_error *error)
{
    g_autofree struct thread_state *threads =
        g_new0(struct thread_state, trace_thread_count(view->trace));
    g_autoptr(GHashTable) spawned = g_hash_table_new(NULL, NULL);
    struct feed feed = {usage, host_new(), threads, spawned};
    usage->owner = feed.host;
    usage->free_owner = (GDestroyNotify)host_free;
    usage->end = (int64_t)view->summary->duration;

    ff_status status = walk_batches(view, FF_WANT_EVENTS_ONLY, feed_batch, &feed, error);
    if (status != FF_OK)
        return status;
    if (!usage->interval_length)
        add_instructions(&feed, view->trace);
    return usage_finish(usage, error);
}
