/* order.c: the trace's one order: slices by their order numbers, and positions along them. */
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
        slices[i].position = position;
        if (slices[i].index_in_chunk == 0 &&
            !buffer_append(&trace->boundaries, &position, sizeof position))
            return false;
        position += slices[i].instructions;
    }
    return mark_interleaved_chunks(trace);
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
