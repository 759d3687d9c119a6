/* basic_blocks.h: cut runs into numbered basic blocks.
 *
 * A trace's blocks go on past conditional branches; these end at any branch. The same bytes at the
 * same place in a file have one number, whichever block or process ran them. */
#pragma once

#include "model/select.h"

struct basic_block {
    uint32_t number;                 /* from 1, in order of first execution */
    uint32_t count;                  /* of instructions */
    uint32_t size;                   /* in bytes */
    const ff_mapping *mapping;       /* that `instructions` lie in */
    const ff_mapping *first_mapping; /* that it first ran in */
    const ff_instruction *instructions;
};

typedef struct basic_blocks {
    GPtrArray *in_order; /* of struct basic_block */
    /* Private from here on. */
    GHashTable *by_code;
    const struct basic_block ***by_start; /* by block id, then by instruction index */
    uint32_t id_end;                      /* above those that are in use */
} basic_blocks_t;

struct basic_blocks *basic_blocks_new(const struct view *view);
void basic_blocks_free(struct basic_blocks *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(basic_blocks_t, basic_blocks_free)

const struct basic_block *basic_block_find(struct basic_blocks *table, const ff_block *block,
                                           unsigned first, unsigned end);

/* Calls `visit` for each basic block that a batch ran, with the block that it is part of. One that
 * was cut short, as by a fault or by the selection, has a number of its own. */
static inline void
basic_blocks_visit(struct basic_blocks *table, const ff_batch *batch,
                   void (*visit)(void *, const struct basic_block *, const ff_block *), void *state)
{
    for (size_t i = 0; i < batch->run_count; i++) {
        const ff_run *run = &batch->runs[i];
        for (unsigned first = run->first, end = first + run->count; first < end;) {
            const struct basic_block **starts = table->by_start[run->block->id];
            const struct basic_block *found = starts ? starts[first] : NULL;
            if (G_UNLIKELY(!found || first + found->count > end))
                found = basic_block_find(table, run->block, first, end);
            visit(state, found, run->block);
            first += found->count;
        }
    }
}
