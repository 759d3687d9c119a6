/* usage_own.c: feed `top` from the events of our own traces. */
#include "analysis/usage/usage_own.h"
#include "analysis/usage/descriptors.h"
#include "analysis/usage/host_own.h"
#include "model/walk/walk.h"

struct thread_state {
    struct task *task;
    bool running;
    int64_t since;
};

struct feed {
    struct usage *usage;
    struct host *host;
    struct thread_state *threads; /* by index */
    GHashTable *spawned;          /* see host_own.h */
};

static void enter_call(struct feed *feed, struct task *task, const ff_event *event)
{
    host_enter_call(feed->host, task, event);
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
        thread->task = host_start_thread(feed->host, feed->spawned, batch->thread);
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
        host_spawn_process(feed->host, feed->spawned, thread->task, event);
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
            feed->threads[i].task = host_start_thread(feed->host, feed->spawned, thread);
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
