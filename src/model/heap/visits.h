/* visits.h: turn the allocator's entries and returns into events. Private to this folder.
 *
 * A *visit* is a thread's outermost call of the allocator. What its inner calls allocate is held
 * back until it ends: the block that holds the visit's result is a pool, or that result itself, and
 * any other, such as the exception of a `new` that fails, is a block like the rest. */
#pragma once

#include "model/heap/blocks.h"

struct visit {
    struct heap_call call; /* without a thread between visits */
    uint64_t pointer;      /* its argument, or 0 */
    uint64_t old_size;     /* of the block that realloc was given */
    GArray *inner;         /* of struct heap_block; or NULL */
};

struct queued_event {
    struct heap_event event; /* its call and block are those below, if they are not NULL */
    struct heap_call call;
    struct heap_block block;
};

struct visits {
    struct visit *by_thread;
    uint64_t block_count;
    struct queued_event *events; /* that the latest hit gave */
    size_t event_count, event_capacity;
};

/* Replaces the events with those of a hit, and changes the blocks of its space as they say. */
void visits_take(struct visits *visits, struct blocks *blocks, const struct probe_hit *hit,
                 bool is_allocator);

void visits_clear(struct visits *visits, uint32_t thread_count);
