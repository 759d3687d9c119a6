/* stack_walk.c: feed the call-stack model from a walk.
 *
 * A stack can only be followed in order, but decoding and cutting can run ahead on another core.
 * That thread copies its batches into parcels, which go round between the two. */
#include "model/walk/stack_walk.h"

#include "model/stack/stack_model.h"

#include <string.h>

enum { PARCEL_SIZE = 1 << 20, BACKLOG = 2 };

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
    GPtrArray *blocks; /* copies of those that the cursor may move again */
};

struct block_copy {
    const ff_block *block;
    uint64_t parcel_number;
};

struct read_ahead {
    struct stack_model *model;
    struct walk *walk;
    const ff_batch *held; /* read, but not yet in a parcel */
    ff_status status;     /* of the latest read */
    ff_error error;
    struct block_copy *copies; /* by id */
    uint64_t parcel_number;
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

static const ff_block *copy_block(struct parcel *parcel, const ff_block *block)
{
    size_t size = block->count * sizeof *block->instructions;
    ff_block *copy = g_malloc(sizeof *copy + size);
    *copy = *block;
    copy->instructions = memcpy(copy + 1, block->instructions, size);
    g_ptr_array_add(parcel->blocks, copy);
    return copy;
}

static void pack_moved_blocks(struct read_ahead *ahead, struct parcel *parcel, ff_run *runs,
                              size_t count)
{
    for (ff_run *run = runs; run < runs + count; run++) {
        if (run->block == run->block->original)
            continue;
        struct block_copy *copy = &ahead->copies[run->block->id];
        if (copy->parcel_number != ahead->parcel_number ||
            copy->block->mapping != run->block->mapping)
            *copy = (struct block_copy){copy_block(parcel, run->block), ahead->parcel_number};
        run->block = copy->block;
    }
}

static void pack_batch(struct read_ahead *ahead, struct parcel *parcel, const ff_batch *batch)
{
    struct entry *entry = take_room(parcel, sizeof *entry);
    entry->batch = *batch;
    entry->selected = walk_selected(ahead->walk);
    ff_run *runs = pack(parcel, batch->runs, batch->run_count * sizeof(ff_run));
    if (runs && batch->has_moved_blocks)
        pack_moved_blocks(ahead, parcel, runs, batch->run_count);
    entry->batch.runs = runs;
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

static ff_status fill_parcel(void *context, void *data, ff_error *error)
{
    struct read_ahead *ahead = context;
    struct parcel *parcel = data;
    parcel->used = 0;
    if (!parcel->blocks)
        parcel->blocks = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(parcel->blocks, 0);
    ahead->parcel_number++;
    while (ahead->status == FF_OK &&
           (ahead->held ||
            (ahead->status = walk_next(ahead->walk, &ahead->held, &ahead->error)) == FF_OK)) {
        size_t size = most_packed_size(ahead->held);
        if (parcel->used > 0 && parcel->used + size > parcel->size)
            break;
        if (size > parcel->size) {
            parcel->size = MAX(size, PARCEL_SIZE);
            parcel->bytes = g_realloc(parcel->bytes, parcel->size);
        }
        pack_batch(ahead, parcel, g_steal_pointer(&ahead->held));
    }
    if (parcel->used > 0)
        return FF_OK;
    *error = ahead->error;
    return ahead->status;
}

static ff_status feed_parcel(void *context, void *data, ff_error *error)
{
    struct stack_model *model = ((struct read_ahead *)context)->model;
    const struct parcel *parcel = data;
    ff_status status = FF_OK;
    for (size_t at = 0; status == FF_OK && at < parcel->used;) {
        const struct entry *entry = (const struct entry *)(parcel->bytes + at);
        status = stack_feed_cut(model, &entry->batch, entry->cuts, entry->selected, error);
        at = (size_t)(entry->end - parcel->bytes);
    }
    return status;
}

static void clear_parcel(void *data)
{
    struct parcel *parcel = data;
    g_free(parcel->bytes);
    g_clear_pointer(&parcel->blocks, g_ptr_array_unref);
}

ff_status stack_feed_ahead(struct stack_model *model, struct walk *walk, ff_error *error)
{
    static const struct stages stages = {fill_parcel,           NULL,         feed_parcel,
                                         sizeof(struct parcel), clear_parcel, BACKLOG};
    g_autofree struct block_copy *copies =
        g_new0(struct block_copy, ff_trace_block_count(model->view->trace));
    return share_stages(
        &stages, &(struct read_ahead){.model = model, .walk = walk, .copies = copies}, error);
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
    status = is_worth_copying && walk_worker_count() > 1 ? stack_feed_ahead(model, walk, error)
                                                         : feed_on_one_core(model, walk, error);
    stack_model_finish(model);
    walk_close(walk);
    return status == FF_END ? FF_OK : status;
}
