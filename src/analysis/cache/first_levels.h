/* first_levels.h: one thread's copy of I1, D1 and the TLB, which reduce batches to their misses.
 *
 * For each cache, the batch's lines are listed and then used, in flat loops. Hits leave no record.
 */
#pragma once

#include "analysis/cache/cache_level.h"
#include "analysis/cache/tally.h"

/* Of one line. An access that straddles two lines may have two, one after the other. */
struct miss {
    uint64_t position, address;
    uint64_t line, victim;       /* as cache_level_use() took and gave them */
    struct cache_counts *counts; /* of its instruction */
    uint32_t thread;
    uint16_t size;
    uint8_t part, traffic;
};

struct miss_list {
    struct miss *items; /* by position */
    size_t count, room;
};

struct first_levels {
    struct tallies tallies;
    struct cache_level caches[CACHE_FIRST_LEVELS];
    struct miss_list misses[CACHE_FIRST_LEVELS];
    struct scratch *scratch;
};

void first_levels_init(struct first_levels *levels, const struct view *view,
                       const struct cache_shape shapes[CACHE_FIRST_LEVELS]);
void first_levels_clear(struct first_levels *levels);

/* Adds to the lists of misses, which the caller empties. Returns the tally of each run, until the
 * next call. */
struct tally *const *first_levels_feed(struct first_levels *levels, unsigned part,
                                       const ff_batch *batch);
