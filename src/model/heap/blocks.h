/* blocks.h: one address space's blocks, by address. Private to this folder.
 *
 * No two overlap. A freed one stays until some of it is handed out again. */
#pragma once

#include "model/heap/heap.h"
#include "model/space/moment.h"

struct held_block {
    struct heap_block block;
    const struct heap_call *mover; /* the realloc of it that is under way, or NULL */
};

struct blocks {
    GTree *by_address; /* of struct held_block */
    /* From address to size: live blocks that the allocator hands out others from. */
    GHashTable *pools;
};

/* A copy of the parent's, unless that is NULL. */
struct blocks *blocks_new(const struct blocks *parent);
void blocks_free(struct blocks *blocks); /* accepts NULL */

/* Even an empty block has its address to itself. */
static inline struct span block_span(const struct heap_block *block)
{
    return span_at(block->address, MAX(block->usable, 1));
}

/* The highest that overlaps the span, or NULL. */
struct held_block *blocks_last_in(const struct blocks *blocks, struct span span);

void blocks_remove(struct blocks *blocks, struct held_block *held);
/* Nothing may overlap it. */
void blocks_add(struct blocks *blocks, const struct heap_block *block);
