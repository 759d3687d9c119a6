/* lives.c: gather each thread's life from the events. */
#include "model/state/lives.h"

#include <sys/syscall.h>

enum { NAME_SIZE = 16 };

struct name {
    moment when;
    char text[NAME_SIZE];
};

/* A new thread has the name that its starter had. */
struct starter {
    const ff_thread *thread;
    moment when;
};

void lives_init(struct lives *lives, const ff_trace *trace)
{
    *lives = (struct lives){
        .signals = g_array_new(FALSE, FALSE, sizeof(struct signal_mark)),
        .trace = trace,
        .count = trace_thread_count(trace),
        .starters = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    lives->threads = g_new(struct life, lives->count + 1);
    for (uint32_t i = 0; i < lives->count; i++)
        lives->threads[i] = (struct life){
            .end = MOMENT_NEVER,
            .end_time = UINT64_MAX,
            .waits = g_array_new(FALSE, FALSE, sizeof(struct wait)),
            .pauses = g_array_new(FALSE, FALSE, sizeof(moment)),
            .names = g_array_new(FALSE, FALSE, sizeof(struct name)),
        };
}

void lives_clear(struct lives *lives)
{
    for (uint32_t i = 0; i < lives->count; i++) {
        g_array_unref(lives->threads[i].waits);
        g_array_unref(lives->threads[i].pauses);
        g_array_unref(lives->threads[i].names);
    }
    g_free(lives->threads);
    g_array_unref(lives->signals);
    g_hash_table_unref(lives->starters);
}

static struct wait *wait_at(const struct life *life, guint index)
{
    return index < life->waits->len ? &g_array_index(life->waits, struct wait, index) : NULL;
}

static void add_wait(struct life *life, const ff_batch *batch)
{
    const ff_event *event = batch->event;
    uint64_t number = event->syscall.number;
    struct wait wait = {
        .when = batch->position << MOMENT_BITS,
        .end = MOMENT_NEVER,
        .number = number,
        .time = event->time,
        .end_time = UINT64_MAX,
        .signals_itself = (number == SYS_kill || number == SYS_tgkill) &&
                          (int32_t)event->syscall.arguments[0] == batch->thread->image->pid,
    };
    if (wait.when)
        g_array_append_val(life->waits, wait);
}

static void end_wait(struct life *life, moment now, uint64_t time)
{
    struct wait *wait = wait_at(life, life->waits->len - 1);
    if (wait && wait->end == MOMENT_NEVER) {
        wait->end = now;
        wait->end_time = time;
    }
}

static void note_region_edge(struct life *life, const ff_event *event, moment now)
{
    bool starts = event->type == FF_EVENT_REGION_START;
    if (starts)
        end_wait(life, now, event->time);
    if (starts && !life->pauses->len)
        g_array_append_vals(life->pauses, &(moment){0}, 1);
    if (starts == life->pauses->len % 2)
        g_array_append_val(life->pauses, now);
}

static void add_name(struct life *life, const ff_event *event, moment now)
{
    struct name name = {.when = now};
    g_strlcpy(name.text, event->data_size ? (const char *)event->data : "", sizeof name.text);
    g_array_append_val(life->names, name);
}

void lives_add(void *context, const ff_batch *batch, moment when)
{
    struct lives *lives = context;
    const ff_event *event = batch->event;
    struct life *life = &lives->threads[batch->thread->index];
    switch (event->type) {
    case FF_EVENT_THREAD_START:
        life->start = when;
        life->start_time = event->time;
        break;
    case FF_EVENT_THREAD_END:
        life->end = when;
        life->end_time = event->time;
        break;
    case FF_EVENT_SYSCALL:
        add_wait(life, batch);
        break;
    case FF_EVENT_SIGNAL:
        g_array_append_vals(lives->signals,
                            &(struct signal_mark){when, batch->thread, event->signal.number,
                                                  event->signal.code, event->signal.fault_address,
                                                  event->signal.handler_stack_pointer,
                                                  event->signal.interrupted_address},
                            1);
        /* fall through */
    case FF_EVENT_SYSCALL_RETURN:
    case FF_EVENT_SIGNAL_RETURN:
        end_wait(life, when, event->time);
        break;
    case FF_EVENT_REGION_START:
    case FF_EVENT_REGION_END:
        note_region_edge(life, event, when);
        break;
    case FF_EVENT_RENAME:
        add_name(life, event, when);
        break;
    case FF_EVENT_SPAWN:
        g_hash_table_insert(
            lives->starters, GSIZE_TO_POINTER(event->spawn.tid),
            g_memdup2(&(struct starter){batch->thread, when}, sizeof(struct starter)));
        break;
    default:
        break;
    }
}

const struct wait *lives_wait(const struct lives *lives, const ff_thread *thread, moment when)
{
    const struct life *life = &lives->threads[thread->index];
    const struct wait *wait = wait_at(life, count_until(life->waits, when) - 1);
    return wait && when < wait->end ? wait : NULL;
}

const struct signal_mark *lives_last_handled(const struct lives *lives, const ff_thread *thread,
                                             moment when, uint64_t frame)
{
    for (guint i = count_until(lives->signals, when); i-- > 0;) {
        const struct signal_mark *signal = &g_array_index(lives->signals, struct signal_mark, i);
        if (signal->thread == thread && signal->frame && (!frame || signal->frame == frame))
            return signal;
    }
    return NULL;
}

const ff_thread *lives_starter(const struct lives *lives, const ff_thread *thread, moment *when)
{
    const struct starter *starter =
        g_hash_table_lookup(lives->starters, GINT_TO_POINTER(thread->tid));
    if (!starter || starter->thread->index >= thread->index)
        return NULL;
    *when = starter->when;
    return starter->thread;
}

const char *lives_name(const struct lives *lives, const ff_thread *thread, moment when)
{
    for (;;) {
        const GArray *names = lives->threads[thread->index].names;
        guint count = count_until(names, when);
        if (count)
            return g_array_index(names, struct name, count - 1).text;
        const ff_thread *starter = lives_starter(lives, thread, &when);
        if (!starter || starter->image != thread->image)
            return thread->image->name;
        thread = starter;
    }
}

struct period lives_period(const struct lives *lives, const ff_thread *thread, moment when)
{
    const struct life *life = &lives->threads[thread->index];
    guint count = count_until(life->waits, when);
    const struct wait *last = wait_at(life, count - 1), *next = wait_at(life, count);
    if (last && when < last->end)
        return (struct period){last->time, MIN(last->end_time, life->end_time)};
    return (struct period){last ? last->end_time : life->start_time,
                           next ? next->time : life->end_time};
}

moment lives_done_by(const struct lives *lives, const ff_thread *thread, uint64_t time)
{
    const struct life *life = &lives->threads[thread->index];
    if (life->end_time <= time)
        return MOMENT_NEVER;
    guint count = life->waits->len;
    while (count && wait_at(life, count - 1)->time > time)
        count--;
    const struct wait *wait = wait_at(life, count - 1);
    /* The kernel's writes are logged as the call returns. */
    return !wait                       ? life->start
           : wait->end == MOMENT_NEVER ? wait->when
                                       : moment_position(wait->end) << MOMENT_BITS;
}

moment lives_period_passed(const struct lives *lives, const ff_thread *thread, moment when)
{
    const struct life *life = &lives->threads[thread->index];
    const struct wait *next = wait_at(life, count_until(life->waits, when));
    return next ? next->end : MOMENT_NEVER;
}
