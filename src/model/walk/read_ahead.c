/* The thread that decodes copies its batches into parcels, which go round between the two. */
#include "model/walk/read_ahead.h"

#include <string.h>

enum { PARCEL_SIZE = 1 << 20, BACKLOG = 2 };

/* The batch's arrays follow it in the parcel. */
struct entry {
    ff_batch batch;
    ff_event event;
    void *notes;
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
    const struct reader *reader;
    void *state;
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
    return bytes ? memcpy(take_room(parcel, size), bytes, size) : NULL;
}

static size_t most_packed_size(const struct reader *reader, const ff_batch *batch)
{
    return sizeof(struct entry) + batch->run_count * (sizeof(ff_run) + reader->note_size) +
           batch->access_count * sizeof(ff_access) + (batch->event ? batch->event->data_size : 0) +
           2 * sizeof(uint64_t);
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
    if (batch->has_moved_blocks)
        pack_moved_blocks(ahead, parcel, runs, batch->run_count);
    entry->batch.runs = runs;
    entry->batch.accesses = pack(parcel, batch->accesses, batch->access_count * sizeof(ff_access));
    if (batch->event) {
        const ff_event *event = batch->event;
        entry->event = *event;
        entry->event.data = pack(parcel, event->data, event->data_size + 1);
        entry->batch.event = &entry->event;
    }
    entry->notes = take_room(parcel, 0);
    if (ahead->reader->take_notes)
        take_room(parcel, ahead->reader->take_notes(ahead->state, batch, entry->notes));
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
        size_t size = most_packed_size(ahead->reader, ahead->held);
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

static ff_status visit_parcel(void *context, void *data, ff_error *error)
{
    const struct read_ahead *ahead = context;
    const struct parcel *parcel = data;
    ff_status status = FF_OK;
    for (size_t at = 0; status == FF_OK && at < parcel->used;) {
        const struct entry *entry = (const struct entry *)(parcel->bytes + at);
        status =
            ahead->reader->visit(ahead->state, &entry->batch, entry->notes, entry->selected, error);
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

static ff_status read_on_one_core(struct walk *walk, const struct reader *reader, void *state,
                                  ff_error *error)
{
    g_autoptr(GByteArray) notes = g_byte_array_new();
    const ff_batch *batch;
    ff_status status = FF_OK;
    while (status == FF_OK && (status = walk_next(walk, &batch, error)) == FF_OK) {
        if (reader->take_notes)
            reader->take_notes(
                state, batch,
                g_byte_array_set_size(notes, batch->run_count * reader->note_size)->data);
        status = reader->visit(state, batch, notes->data, walk_selected(walk), error);
    }
    return status == FF_END ? FF_OK : status;
}

ff_status read_ahead(const struct view *view, struct walk *walk, unsigned want,
                     const struct reader *reader, void *state, ff_error *error)
{
    static const struct stages stages = {fill_parcel,           NULL,         visit_parcel,
                                         sizeof(struct parcel), clear_parcel, BACKLOG};
    bool is_worth_copying = !(want & (FF_WANT_VALUES | FF_WANT_REGISTERS | FF_WANT_EVENTS_ONLY));
    bool leaves_core = view->is_streamed && want & WALK_QUICK_VISITS;
    if (!is_worth_copying || walk_worker_count() <= 1U + leaves_core)
        return read_on_one_core(walk, reader, state, error);
    g_autofree struct block_copy *copies = g_new0(struct block_copy, view_block_limit(view));
    return share_stages(&stages, &(struct read_ahead){reader, state, walk, .copies = copies},
                        error);
}
