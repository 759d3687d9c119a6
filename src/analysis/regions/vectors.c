/* vectors.c: count the instructions of each basic block, interval by interval. */
#include "analysis/regions/vectors.h"

#include "model/basic_blocks.h"
#include "model/walk/walk.h"

struct counter {
    struct basic_blocks *blocks;
    uint64_t interval, room; /* instructions, and those that the open interval still takes */
    GArray *counts;          /* of uint64_t, by block number */
    GArray *touched;         /* of uint32_t: the numbers with a count */
    vector_visitor *visit;
    void *state;
};

static int compare_numbers(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static void finish_interval(struct counter *counter)
{
    g_array_sort(counter->touched, compare_numbers);
    uint64_t *counts = &g_array_index(counter->counts, uint64_t, 0);
    const struct block_vector vector = {&g_array_index(counter->touched, uint32_t, 0),
                                        counter->touched->len, counts};
    counter->visit(counter->state, &vector);
    for (size_t i = 0; i < vector.length; i++)
        counts[vector.numbers[i]] = 0;
    g_array_set_size(counter->touched, 0);
    counter->room = counter->interval;
}

/* A block on the edge counts on both sides. */
static inline void count_block(void *state, const struct basic_block *block,
                               G_GNUC_UNUSED const ff_block *within)
{
    struct counter *counter = state;
    if (G_UNLIKELY(block->number >= counter->counts->len))
        g_array_set_size(counter->counts, block->number + 1);
    uint64_t *count = &g_array_index(counter->counts, uint64_t, block->number);
    for (uint64_t left = block->count, part; left > 0; left -= part) {
        part = MIN(left, counter->room);
        if (G_UNLIKELY(*count == 0))
            g_array_append_vals(counter->touched, &block->number, 1);
        *count += part;
        counter->room -= part;
        if (G_UNLIKELY(counter->room == 0))
            finish_interval(counter);
    }
}

static ff_status count_batch(void *state, const ff_batch *batch, G_GNUC_UNUSED ff_error *error)
{
    struct counter *counter = state;
    basic_blocks_visit(counter->blocks, batch, count_block, counter);
    return FF_OK;
}

ff_status vectors_walk(const struct view *view, uint64_t interval, vector_visitor *visit,
                       void *state, uint64_t *rest, ff_error *error)
{
    g_autoptr(basic_blocks_t) blocks = basic_blocks_new(view);
    g_autoptr(GArray) counts = g_array_new(FALSE, TRUE, sizeof(uint64_t));
    g_autoptr(GArray) touched = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct counter counter = {blocks, interval, interval, counts, touched, visit, state};
    ff_status status = walk_batches(view, 0, count_batch, &counter, error);
    *rest = interval - counter.room;
    return status;
}
