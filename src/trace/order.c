#include "trace/order.h"

#include "trace/trace.h"

#include <stdlib.h>

static int compare_slices(const void *left, const void *right)
{
    const struct slice *a = left, *b = right;
    if (a->order != b->order)
        return a->order < b->order ? -1 : 1;
    if (a->chunk != b->chunk)
        return a->chunk < b->chunk ? -1 : 1;
    return a->index_in_chunk < b->index_in_chunk ? -1 : a->index_in_chunk > b->index_in_chunk;
}

/* A cursor has one decoder for each thread, and would start such chunks over at every slice. */
static bool mark_interleaved_chunks(ff_trace *trace)
{
    uint32_t *under_way = calloc(BUFFER_COUNT(trace->threads, void *) + 1, sizeof *under_way);
    if (!under_way)
        return false;
    for (size_t i = 0; i < BUFFER_COUNT(trace->slices, struct slice); i++) {
        const struct slice *slice = &BUFFER_ITEMS(trace->slices, struct slice)[i];
        struct chunk *chunk = &BUFFER_ITEMS(trace->chunks, struct chunk)[slice->chunk];
        uint32_t *last = &under_way[chunk->thread->index];
        chunk->is_interleaved |= slice->index_in_chunk && *last != slice->chunk;
        *last = slice->chunk;
    }
    free(under_way);
    return true;
}

bool trace_order_slices(ff_trace *trace)
{
    struct slice *slices = BUFFER_ITEMS(trace->slices, struct slice);
    size_t count = BUFFER_COUNT(trace->slices, struct slice);
    if (count)
        qsort(slices, count, sizeof *slices, compare_slices);
    uint64_t position = trace->first_position;
    for (size_t i = 0; i < count; i++) {
        if (trace->is_excerpt) {
            uint64_t logged = trace_position_of_order(trace->lender, slices[i].order);
            position = logged > position ? logged : position;
        }
        slices[i].position = position;
        if (slices[i].index_in_chunk == 0 &&
            !buffer_append(&trace->boundaries, &position, sizeof position))
            return false;
        position += slices[i].instructions;
    }
    return mark_interleaved_chunks(trace);
}

uint64_t trace_position_of_order(const ff_trace *trace, uint64_t order)
{
    const struct slice *slices = BUFFER_ITEMS(trace->slices, struct slice);
    size_t count = BUFFER_COUNT(trace->slices, struct slice), low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (slices[middle].order < order)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count ? slices[low].position
           : count     ? slices[low - 1].position + slices[low - 1].instructions
                       : 0;
}

size_t trace_find_slice(const ff_trace *trace, uint64_t position)
{
    const struct slice *slices = BUFFER_ITEMS(trace->slices, struct slice);
    size_t low = 0, high = BUFFER_COUNT(trace->slices, struct slice);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (slices[middle].position + slices[middle].instructions <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static size_t boundaries_up_to(const ff_trace *trace, uint64_t position)
{
    size_t low = 0, high = BUFFER_COUNT(trace->boundaries, uint64_t);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (BUFFER_ITEMS(trace->boundaries, uint64_t)[middle] <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* If a recording cannot be replayed, its own boundaries will do until a cursor reports that. */
static const ff_trace *with_runs(const ff_trace *trace)
{
    ff_trace *stored;
    trace_with_runs(trace, &stored, NULL);
    return stored;
}

uint64_t ff_trace_boundary_after(const ff_trace *whole, uint64_t position)
{
    const ff_trace *trace = with_runs(whole);
    size_t index = boundaries_up_to(trace, position);
    return index < BUFFER_COUNT(trace->boundaries, uint64_t)
               ? BUFFER_ITEMS(trace->boundaries, uint64_t)[index]
               : whole->summary.instructions;
}

uint64_t ff_trace_boundary_before(const ff_trace *trace, uint64_t position)
{
    trace = with_runs(trace);
    size_t index = position ? boundaries_up_to(trace, position - 1) : 0;
    return index ? BUFFER_ITEMS(trace->boundaries, uint64_t)[index - 1] : 0;
}

bool trace_find_instruction(const ff_trace *trace, const ff_image *space, const ff_thread *thread,
                            bool is_backward, uint64_t *position, const ff_thread **runner)
{
    if (trace_needs_replay_to_count(trace))
        trace = with_runs(trace);
    const struct slice *slices = BUFFER_ITEMS(trace->slices, struct slice);
    size_t count = BUFFER_COUNT(trace->slices, struct slice);
    if (is_backward && !*position)
        return false;
    uint64_t wanted = *position - is_backward;
    size_t first = trace_find_slice(trace, wanted);
    for (size_t i = first - (is_backward && first == count); i < count; i += is_backward ? -1 : 1) {
        uint64_t start = slices[i].position, last = start + slices[i].instructions - 1;
        *runner = BUFFER_ITEMS(trace->chunks, struct chunk)[slices[i].chunk].thread;
        if (slices[i].instructions &&
            (thread
                 ? *runner == thread
                 : !space || &((const struct image *)(*runner)->image)->space->public == space)) {
            *position = wanted < start ? start : wanted > last ? last : wanted;
            return true;
        }
    }
    return false;
}
