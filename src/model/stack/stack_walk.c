/* stack_walk.c: feed the call-stack model from a walk.
 *
 * A stack can only be followed in order, but decoding and cutting can run ahead on another core.
 * That thread copies its batches into parcels, which go round between the two. */
#include "model/stack/stack_model.h"
#include "util/fail.h"

#include <inttypes.h>
#include <string.h>

enum { PARCEL_SIZE = 1 << 20, PARCEL_COUNT = 4 };

/* The batch's arrays follow it in the parcel. */
struct entry {
    ff_batch batch;
    ff_event event;
    struct cut *cuts;
    const char *end;
    bool selected;
};

struct parcel {
    char *bytes;
    size_t size, used;
    ff_status status; /* anything but FF_OK makes it the last */
};

struct read_ahead {
    struct stack_model *model;
    struct walk *walk;
    GAsyncQueue *full, *empty;
    _Atomic bool stopped;
    ff_error error;
};

static void *take_room(struct parcel *parcel, size_t size)
{
    void *room = parcel->bytes + parcel->used;
    parcel->used += (size + 7) & ~(size_t)7;
    return room;
}

static void *pack(struct parcel *parcel, const void *bytes, size_t size)
{
    return size ? memcpy(take_room(parcel, size), bytes, size) : NULL;
}

static size_t most_packed_size(const ff_batch *batch)
{
    return sizeof(struct entry) + batch->run_count * (sizeof(ff_run) + sizeof(struct cut)) +
           batch->access_count * sizeof(ff_access) + (batch->event ? batch->event->data_size : 0) +
           sizeof(uint64_t);
}

static void pack_batch(struct read_ahead *ahead, struct parcel *parcel, const ff_batch *batch)
{
    struct entry *entry = take_room(parcel, sizeof *entry);
    entry->batch = *batch;
    entry->selected = walk_selected(ahead->walk);
    entry->batch.runs = pack(parcel, batch->runs, batch->run_count * sizeof(ff_run));
    entry->batch.accesses = pack(parcel, batch->accesses, batch->access_count * sizeof(ff_access));
    if (batch->event) {
        const ff_event *event = batch->event;
        entry->event = *event;
        entry->event.data = pack(parcel, event->data, event->data ? event->data_size + 1 : 0);
        entry->batch.event = &entry->event;
    }
    entry->cuts = take_room(parcel, 0);
    if (batch->kind == FF_BATCH_RUNS)
        take_room(parcel, sizeof(struct cut) * find_cuts(ahead->model->view, ahead->model->shapes,
                                                         batch, entry->cuts));
    entry->end = take_room(parcel, 0);
}

static void *read_ahead(void *argument)
{
    struct read_ahead *ahead = argument;
    struct parcel *parcel = g_async_queue_pop(ahead->empty);
    const ff_batch *batch;
    ff_status status = FF_END;
    while (!ahead->stopped && (status = walk_next(ahead->walk, &batch, &ahead->error)) == FF_OK) {
        size_t size = most_packed_size(batch);
        if (parcel->used > 0 && parcel->used + size > parcel->size) {
            g_async_queue_push(ahead->full, parcel);
            parcel = g_async_queue_pop(ahead->empty);
        }
        if (size > parcel->size) {
            parcel->size = MAX(size, PARCEL_SIZE);
            parcel->bytes = g_realloc(parcel->bytes, parcel->size);
        }
        pack_batch(ahead, parcel, batch);
    }
    parcel->status = status == FF_OK ? FF_END : status;
    g_async_queue_push(ahead->full, parcel);
    return NULL;
}

static ff_status feed_parcel(struct stack_model *model, const struct parcel *parcel,
                             ff_error *error)
{
    ff_status status = FF_OK;
    for (size_t at = 0; status == FF_OK && at < parcel->used;) {
        const struct entry *entry = (const struct entry *)(parcel->bytes + at);
        status = stack_feed_cut(model, &entry->batch, entry->cuts, entry->selected, error);
        at = (size_t)(entry->end - parcel->bytes);
    }
    return status;
}

static ff_status feed_on_two_cores(struct stack_model *model, struct walk *walk, ff_error *error)
{
    g_autoptr(GAsyncQueue) full = g_async_queue_new();
    g_autoptr(GAsyncQueue) empty = g_async_queue_new();
    struct read_ahead ahead = {.model = model, .walk = walk, .full = full, .empty = empty};
    struct parcel parcels[PARCEL_COUNT] = {0};
    for (size_t i = 0; i < PARCEL_COUNT; i++)
        g_async_queue_push(empty, &parcels[i]);
    GThread *thread = g_thread_new("read ahead", read_ahead, &ahead);
    ff_status status = FF_OK, reading = FF_OK;
    while (reading == FF_OK) {
        struct parcel *parcel = g_async_queue_pop(full);
        if (status == FF_OK && (status = feed_parcel(model, parcel, error)) != FF_OK)
            ahead.stopped = true;
        reading = parcel->status;
        parcel->used = 0;
        g_async_queue_push(empty, parcel);
    }
    g_thread_join(thread);
    for (size_t i = 0; i < PARCEL_COUNT; i++)
        g_free(parcels[i].bytes);
    if (status == FF_OK && reading != FF_END)
        *error = ahead.error;
    return status == FF_OK ? reading : status;
}

static ff_status feed_on_one_core(struct stack_model *model, struct walk *walk, ff_error *error)
{
    const ff_batch *batch;
    ff_status status = FF_OK;
    while (status == FF_OK && (status = walk_next(walk, &batch, error)) == FF_OK)
        status = stack_model_feed(model, batch, walk_selected(walk), error);
    return status;
}

ff_status stack_walk(const struct view *view, unsigned want, const struct stack_visitor *visitor,
                     void *state, ff_error *error)
{
    struct walk *walk;
    ff_status status = walk_open(view, want | WALK_CONTEXT, &walk, error);
    if (status != FF_OK)
        return status;
    struct stack_model *model = stack_model_new(view, visitor, state);
    bool is_worth_copying = !(want & (FF_WANT_VALUES | FF_WANT_REGISTERS));
    status = is_worth_copying && walk_worker_count() > 1 ? feed_on_two_cores(model, walk, error)
                                                         : feed_on_one_core(model, walk, error);
    stack_model_finish(model);
    walk_close(walk);
    return status == FF_END ? FF_OK : status;
}

static ff_status copy_when_selected(void *state, struct stack *stack, const ff_batch *batch,
                                    G_GNUC_UNUSED ff_error *error)
{
    if (!stack->selected || batch->kind != FF_BATCH_RUNS)
        return FF_OK;
    *(GArray **)state = stack_copy(stack);
    return FF_END;
}

ff_status stack_at(const struct view *view, uint64_t position, GArray **frames, ff_error *error)
{
    *frames = NULL;
    if (position >= view->summary->instructions)
        return FAIL(error, FF_ERR_ARGUMENT, "%s has no instruction at position %" PRIu64,
                    view->path, position);
    struct view window = *view;
    window.selection = (struct selection){.from = position, .count = 1};
    window.functions = NULL;
    return stack_walk(&window, 0, &(struct stack_visitor){.batch = copy_when_selected}, frames,
                      error);
}
