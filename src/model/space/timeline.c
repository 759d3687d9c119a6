/* timeline.c: gather the timeline in one pass over the events, without decoding instructions. */
#include "model/space/timeline.h"

#include <sys/mman.h>
#include <sys/syscall.h>

struct spawn {
    moment when;
    const ff_image *parent;
    uint64_t tid;
};

struct loader {
    struct timeline *timeline;
    moment now;
    GArray *spawns;
    unsigned *open_regions; /* by space */
};

guint count_until(const GArray *array, moment when)
{
    size_t size = g_array_get_element_size((GArray *)array);
    guint low = 0, high = array->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (*(const moment *)(array->data + middle * size) <= when)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct map_change *change_covering(const GArray *changes, moment when, uint64_t address,
                                         uint64_t *end)
{
    for (guint i = count_until(changes, when); i-- > 0;) {
        const struct map_change *change = &g_array_index(changes, struct map_change, i);
        if (change->start > address) {
            *end = MIN(*end, change->start);
        } else if (change->end > address) {
            *end = MIN(*end, change->end);
            return change;
        }
    }
    return NULL;
}

const struct wait *timeline_wait(const struct timeline *timeline, const ff_thread *thread,
                                 moment when)
{
    const GArray *waits = timeline->threads[thread->index].waits;
    guint count = count_until(waits, when);
    const struct wait *wait = count ? &g_array_index(waits, struct wait, count - 1) : NULL;
    return wait && when < wait->end ? wait : NULL;
}

static void end_wait(struct thread_timeline *thread, moment now)
{
    if (!thread->waits->len) // NOLINT(clang-analyzer-core.NullDereference): all threads have one
        return;
    struct wait *wait = &g_array_index(thread->waits, struct wait, thread->waits->len - 1);
    wait->end = MIN(wait->end, now);
}

static void note_syscall(struct space_timeline *space, struct thread_timeline *thread,
                         const ff_event *event, moment now)
{
    const uint64_t *arguments = event->syscall.arguments;
    uint64_t number = event->syscall.number;
    struct wait wait = {moment_position(now) << MOMENT_BITS, MOMENT_NEVER, number};
    if (number != SYS_rt_sigreturn && wait.when)
        g_array_append_val(thread->waits, wait);
    if ((number == SYS_mprotect || number == SYS_pkey_mprotect) && arguments[2] & PROT_WRITE) {
        uint64_t last = (arguments[0] + arguments[1] - 1) | 4095;
        struct map_change change = {.when = now, .start = arguments[0], .end = last + 1};
        g_array_append_val(space->unprotected, change);
    }
}

static void note_map(struct loader *loader, struct space_timeline *space, const ff_event *event)
{
    struct map_change change = {
        .when = loader->now,
        .start = event->map.address,
        .end = event->map.address + event->map.size,
        .content = (ff_map_content)event->map.content,
        .offset = event->map.offset,
        .file_size = event->map.file_size,
        .file_time = event->map.file_time,
        .path = g_string_chunk_insert_const(loader->timeline->paths,
                                            event->data_size ? (const char *)event->data : ""),
    };
    g_array_append_val(space->maps, change);
}

static void note_event(struct loader *loader, const ff_batch *batch)
{
    const ff_event *event = batch->event;
    uint32_t space_index = image_space(batch->thread->image)->index;
    struct space_timeline *space = &loader->timeline->spaces[space_index];
    struct thread_timeline *thread = &loader->timeline->threads[batch->thread->index];
    unsigned *open_regions = &loader->open_regions[space_index];
    moment now = loader->now = moment_of_event(loader->now, batch->position);
    switch (event->type) {
    case FF_EVENT_THREAD_START:
        thread->start = now;
        break;
    case FF_EVENT_THREAD_END:
        thread->end = now;
        break;
    case FF_EVENT_SYSCALL:
        note_syscall(space, thread, event, now);
        break;
    case FF_EVENT_SIGNAL:
        g_array_append_vals(loader->timeline->signals,
                            &(struct signal_mark){now, batch->thread, event->signal.number}, 1);
        /* fall through */
    case FF_EVENT_SYSCALL_RETURN:
        end_wait(thread, now);
        break;
    case FF_EVENT_REGION_START:
        end_wait(thread, now);
        if ((*open_regions)++ == 0)
            g_array_append_val(space->gaps, now);
        break;
    case FF_EVENT_REGION_END:
        *open_regions -= *open_regions > 0;
        g_array_append_val(space->gaps, now);
        break;
    case FF_EVENT_SPAWN:
        g_array_append_vals(loader->spawns,
                            &(struct spawn){now, batch->thread->image, event->spawn.tid}, 1);
        break;
    case FF_EVENT_MAP:
        note_map(loader, space, event);
        break;
    default:
        break;
    }
}

/* Each spawn is used once, since a process id can come round again. */
static void match_forks(struct timeline *timeline, const ff_trace *trace, GArray *spawns)
{
    guint first_unused = 0;
    for (uint32_t i = 0; i < timeline->space_count; i++) {
        const ff_image *image = ff_trace_image(trace, i);
        for (guint s = first_unused; image->origin == FF_IMAGE_FORK && s < spawns->len; s++) {
            struct spawn *spawn = &g_array_index(spawns, struct spawn, s);
            if (spawn->parent != image->parent || spawn->tid != (uint64_t)image->pid)
                continue;
            timeline->spaces[i].forked = spawn->when;
            spawn->tid = 0;
            first_unused += s == first_unused;
            break;
        }
    }
}

static void allocate(struct timeline *timeline, const ff_trace *trace)
{
    *timeline = (struct timeline){
        .signals = g_array_new(FALSE, FALSE, sizeof(struct signal_mark)),
        .thread_count = trace_thread_count(trace),
        .paths = g_string_chunk_new(4096),
    };
    while (ff_trace_image(trace, timeline->space_count))
        timeline->space_count++;
    timeline->spaces = g_new0(struct space_timeline, timeline->space_count + 1);
    timeline->threads = g_new0(struct thread_timeline, timeline->thread_count + 1);
    for (uint32_t i = 0; i < timeline->space_count; i++) {
        timeline->spaces[i].maps = g_array_new(FALSE, FALSE, sizeof(struct map_change));
        timeline->spaces[i].unprotected = g_array_new(FALSE, FALSE, sizeof(struct map_change));
        timeline->spaces[i].gaps = g_array_new(FALSE, FALSE, sizeof(moment));
    }
    for (uint32_t i = 0; i < timeline->thread_count; i++) {
        timeline->threads[i].end = MOMENT_NEVER;
        timeline->threads[i].waits = g_array_new(FALSE, FALSE, sizeof(struct wait));
        timeline->spaces[image_space(ff_trace_thread(trace, i)->image)->index].threads++;
    }
}

ff_status timeline_load(struct timeline *timeline, ff_trace *trace, ff_error *error)
{
    allocate(timeline, trace);
    g_autoptr(GArray) spawns = g_array_new(FALSE, FALSE, sizeof(struct spawn));
    unsigned *open_regions = g_new0(unsigned, timeline->space_count + 1);
    struct loader loader = {timeline, 0, spawns, open_regions};
    g_autoptr(ff_cursor) cursor = NULL;
    const ff_batch *batch;
    ff_status status = ff_cursor_open(trace, FF_WANT_EVENTS_ONLY, &cursor, error);
    while (status == FF_OK && (status = ff_cursor_next(cursor, &batch, error)) == FF_OK)
        if (batch->event)
            note_event(&loader, batch);
    match_forks(timeline, trace, spawns);
    g_free(open_regions);
    return status == FF_END ? FF_OK : status;
}

void timeline_clear(struct timeline *timeline)
{
    for (uint32_t i = 0; i < timeline->space_count; i++) {
        g_array_unref(timeline->spaces[i].maps);
        g_array_unref(timeline->spaces[i].unprotected);
        g_array_unref(timeline->spaces[i].gaps);
    }
    for (uint32_t i = 0; i < timeline->thread_count; i++)
        g_array_unref(timeline->threads[i].waits);
    g_free(timeline->spaces);
    g_free(timeline->threads);
    g_array_unref(timeline->signals);
    g_string_chunk_free(timeline->paths);
}
