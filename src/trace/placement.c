#include "trace/placement.h"

#include <string.h>

static struct mapping *mapping_at(const ff_trace *trace, size_t index)
{
    return BUFFER_ITEMS(trace->mappings, struct mapping *)[index];
}

/* An address space never has an original's code at two addresses, so time plays no part. What a
 * parent maps after a fork is either hidden by the child's own mapping, or never runs there. */
bool placements_find(const ff_trace *trace, const ff_image *image, struct placement *placements)
{
    memset(placements, 0, trace->place_count * sizeof *placements);
    for (const struct image *space = ((const struct image *)image)->space; space;
         space = space->forked_from)
        for (struct mapping *mapping = space->first_mapping; mapping; mapping = mapping->next) {
            const struct mapping *original = mapping->original;
            if (original->place && !placements[original->place].mapping)
                placements[original->place] =
                    (struct placement){mapping, mapping->public.start - original->public.start};
        }
    bool has_moved = false;
    for (struct placement *at = placements; at < placements + trace->place_count; at++) {
        if (at->mapping && at->mapping == at->mapping->original)
            at->mapping = NULL;
        has_moved |= at->mapping != NULL;
    }
    return has_moved;
}

static size_t copy_size(const ff_block *stored)
{
    return sizeof *stored + stored->count * sizeof *stored->instructions;
}

static void move_block(ff_block *copy, const ff_block *stored, const struct mapping *to,
                       uint32_t id)
{
    ff_instruction *instructions = (ff_instruction *)(copy + 1);
    uint64_t shift = to->public.start - to->original->public.start;
    *copy = (ff_block){id, stored->count, &to->public, instructions, stored};
    for (uint32_t i = 0; i < stored->count; i++) {
        instructions[i] = stored->instructions[i];
        instructions[i].address += shift;
    }
}

/* ---- Shared blocks ---- */

static struct moving_blocks *borrow_moving_blocks(ff_trace *trace)
{
    pthread_mutex_lock(&trace->lock);
    struct moving_blocks *moving = trace->idle_moving_blocks;
    if (moving)
        trace->idle_moving_blocks = moving->next_idle;
    else
        moving = trace_allocate(trace, sizeof *moving + trace->block_room * sizeof(ff_block *));
    pthread_mutex_unlock(&trace->lock);
    return moving;
}

void moving_blocks_return(ff_trace *trace, struct moving_blocks *moving)
{
    if (!moving)
        return;
    pthread_mutex_lock(&trace->lock);
    moving->next_idle = trace->idle_moving_blocks;
    trace->idle_moving_blocks = moving;
    pthread_mutex_unlock(&trace->lock);
}

static const ff_block *moving_copy(ff_trace *trace, struct moving_blocks *moving,
                                   const ff_block *stored, const struct mapping *to)
{
    ff_block *copy = moving->by_id[stored->id];
    if (!copy) {
        pthread_mutex_lock(&trace->lock);
        copy = moving->by_id[stored->id] = trace_allocate(trace, copy_size(stored));
        pthread_mutex_unlock(&trace->lock);
    }
    if (copy && copy->mapping != &to->public)
        move_block(copy, stored, to, stored->id);
    return copy;
}

/* ---- Blocks that last as long as the trace ---- */

static const ff_block *make_lasting_copy(ff_trace *trace, const ff_block *stored,
                                         struct mapping *to, uint32_t rank)
{
    if (!to->copies) {
        size_t count = BUFFER_COUNT(to->original->block_ids, uint32_t);
        __atomic_store_n(&to->copies, trace_allocate(trace, count * sizeof(ff_block *)),
                         __ATOMIC_RELEASE);
    }
    if (!to->copies)
        return NULL;
    ff_block *copy = to->copies[rank];
    if (!copy && (copy = trace_allocate(trace, copy_size(stored)))) {
        move_block(copy, stored, to, to->first_id + rank);
        __atomic_store_n(&to->copies[rank], copy, __ATOMIC_RELEASE);
    }
    return copy;
}

static const ff_block *lasting_copy(ff_trace *trace, const ff_block *stored, struct mapping *to)
{
    uint32_t rank = trace->block_ranks[stored->id];
    ff_block **copies = __atomic_load_n(&to->copies, __ATOMIC_ACQUIRE);
    const ff_block *copy = copies ? __atomic_load_n(&copies[rank], __ATOMIC_ACQUIRE) : NULL;
    if (copy)
        return copy;
    pthread_mutex_lock(&trace->lock);
    copy = make_lasting_copy(trace, stored, to, rank);
    pthread_mutex_unlock(&trace->lock);
    return copy;
}

ff_status place_runs(ff_trace *trace, const struct placement *placements,
                     struct moving_blocks **moving, ff_run *runs, size_t count, ff_error *error)
{
    if (trace->shares_blocks && !*moving && !(*moving = borrow_moving_blocks(trace)))
        return trace_out_of_memory(error);
    for (ff_run *run = runs; run < runs + count; run++) {
        struct mapping *to = placements[((const struct block *)run->block)->place].mapping;
        if (to)
            run->block = trace->shares_blocks ? moving_copy(trace, *moving, run->block, to)
                                              : lasting_copy(trace, run->block, to);
        if (!run->block)
            return trace_out_of_memory(error);
    }
    return FF_OK;
}

static ff_status rank_blocks(ff_trace *trace, const struct list *code, ff_error *error)
{
    for (uint32_t id = code->first; id < code->first + code->count; id++) {
        struct mapping *mapping = block_stored_mapping(trace, code, id);
        if (!mapping || !mapping->place)
            continue;
        trace->block_ranks[id] = BUFFER_COUNT(mapping->block_ids, uint32_t);
        if (!buffer_append(&mapping->block_ids, &id, sizeof id))
            return trace_out_of_memory(error);
    }
    return FF_OK;
}

static ff_status rank_all_blocks(ff_trace *trace, ff_error *error)
{
    trace->block_ranks = trace_allocate(trace, trace->block_count * sizeof(uint32_t));
    ff_status status = trace->block_ranks ? FF_OK : trace_out_of_memory(error);
    for (size_t i = 0; status == FF_OK && i < BUFFER_COUNT(trace->code, struct list); i++) {
        struct list *code = &BUFFER_ITEMS(trace->code, struct list)[i];
        status = block_load_code(trace, code, error);
        if (status == FF_OK) {
            status = rank_blocks(trace, code, error);
        } else if (status == FF_ERR_CORRUPT) { /* said when one of its blocks is wanted */
            code->is_damaged = true;
            status = FF_OK;
        }
    }
    return status;
}

/* After the stored blocks come, for each repeat in turn, all the blocks of its original. */
ff_status placements_number_blocks(ff_trace *trace, ff_error *error)
{
    uint64_t count = trace->id_count = trace->block_count;
    if (trace->shares_blocks || trace->place_count == 1)
        return FF_OK;
    ff_status status = rank_all_blocks(trace, error);
    if (status != FF_OK)
        return status;
    for (size_t i = 0; i < BUFFER_COUNT(trace->mappings, void *); i++) {
        struct mapping *mapping = mapping_at(trace, i);
        mapping->first_id = (uint32_t)count;
        if (mapping != mapping->original)
            count += BUFFER_COUNT(mapping->original->block_ids, uint32_t);
        if (count > INT32_MAX)
            return FAIL(error, FF_ERR_LIMIT,
                        "%s: its processes have too many blocks to number each apart; "
                        "ff_trace_open_shared can read it",
                        trace->path);
    }
    trace->id_count = (uint32_t)count;
    return FF_OK;
}

uint32_t ff_trace_block_count(const ff_trace *trace)
{
    ff_trace *stored;
    trace_with_runs(trace, &stored, NULL);
    return stored->id_count;
}

static struct mapping *repeat_with_id(const ff_trace *trace, uint32_t id)
{
    size_t low = 0, high = BUFFER_COUNT(trace->mappings, void *);
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (mapping_at(trace, middle)->first_id <= id)
            low = middle;
        else
            high = middle;
    }
    return mapping_at(trace, low);
}

ff_status ff_trace_block(ff_trace *trace, uint32_t id, const ff_block **block, ff_error *error)
{
    *block = NULL;
    ff_status status = trace_with_runs(trace, &trace, error);
    if (status != FF_OK)
        return status;
    struct mapping *repeat =
        id >= trace->block_count && id < trace->id_count ? repeat_with_id(trace, id) : NULL;
    if (repeat)
        id = BUFFER_ITEMS(repeat->original->block_ids, uint32_t)[id - repeat->first_id];
    const struct block *stored = NULL;
    status = block_load(trace, id, &stored, error);
    if (status != FF_OK)
        return status;
    *block = repeat ? lasting_copy(trace, &stored->public, repeat) : &stored->public;
    return *block ? FF_OK : trace_out_of_memory(error);
}
