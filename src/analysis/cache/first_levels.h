/* first_levels.h: one thread's copy of I1, D1 and the TLB, which reduce batches to their misses.
 *
 * Each cache takes a whole batch in a flat loop. Hits leave no record. */
#pragma once

#include "analysis/cache/cache_level.h"
#include "analysis/cache/tally.h"

/* Of one line. An access that straddles two lines may have two, one after the other. */
struct miss {
    uint64_t position, address;
    uint64_t victim; /* as cache_level_use() gave it */
    struct tally *tally;
    uint32_t thread;
    uint16_t size;
    uint8_t instruction;
    uint8_t traffic : 2, is_second_line : 1;
};

struct miss_list {
    struct miss *items; /* by position */
    size_t count, room;
};

struct first_levels {
    struct tallies tallies;
    struct cache_level caches[CACHE_FIRST_LEVELS];
    struct miss_list misses[CACHE_FIRST_LEVELS];
    /* Of the latest batch. */
    GArray *of_runs;   /* of struct tally * */
    GArray *positions; /* of uint64_t: for each run, where its block's first instruction would be */
    GArray *owners;    /* of uint32_t: for each access, its run */
};

void first_levels_init(struct first_levels *levels, const struct view *view,
                       const struct cache_shape shapes[CACHE_FIRST_LEVELS]);
void first_levels_clear(struct first_levels *levels);

/* Adds to the lists of misses, which the caller empties. The batch must have a run. */
void first_levels_feed(struct first_levels *levels, unsigned part, const ff_batch *batch);
