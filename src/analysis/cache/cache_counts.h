/* cache_counts.h: what a cache simulation counts, for an instruction or for any sum of them. */
#pragma once

#include <stdint.h>

/* Those before CACHE_L2 are the first levels: they see every fetch, or every access. */
enum cache_name { CACHE_I1, CACHE_D1, CACHE_DTLB, CACHE_L2, CACHE_LL, CACHE_NAMES };
enum { CACHE_FIRST_LEVELS = CACHE_L2 };

/* A modify is a read: its write cannot miss. */
enum cache_traffic { CACHE_FETCH, CACHE_READ, CACHE_WRITE, CACHE_TRAFFIC_KINDS };

/* Returns are taken to be predicted. */
enum branch_kind { BRANCH_CONDITIONAL, BRANCH_INDIRECT, BRANCH_KINDS };

struct cache_counts {
    uint64_t accesses[CACHE_TRAFFIC_KINDS]; /* an instruction is fetched each time that it runs */
    uint64_t misses[CACHE_NAMES][CACHE_TRAFFIC_KINDS];
    uint64_t branches[BRANCH_KINDS], mispredicted[BRANCH_KINDS];
};

static inline void cache_counts_add(struct cache_counts *sum, const struct cache_counts *counts)
{
    for (unsigned kind = 0; kind < CACHE_TRAFFIC_KINDS; kind++) {
        sum->accesses[kind] += counts->accesses[kind];
        for (unsigned cache = 0; cache < CACHE_NAMES; cache++)
            sum->misses[cache][kind] += counts->misses[cache][kind];
    }
    for (unsigned kind = 0; kind < BRANCH_KINDS; kind++) {
        sum->branches[kind] += counts->branches[kind];
        sum->mispredicted[kind] += counts->mispredicted[kind];
    }
}

static inline uint64_t cache_misses(const struct cache_counts *counts, enum cache_name cache)
{
    const uint64_t *misses = counts->misses[cache];
    return misses[CACHE_FETCH] + misses[CACHE_READ] + misses[CACHE_WRITE];
}

static inline uint64_t cache_data_accesses(const struct cache_counts *counts)
{
    return counts->accesses[CACHE_READ] + counts->accesses[CACHE_WRITE];
}

static inline uint64_t cache_mispredictions(const struct cache_counts *counts)
{
    return counts->mispredicted[BRANCH_CONDITIONAL] + counts->mispredicted[BRANCH_INDIRECT];
}

/* What rows are sorted by: the misses in a cache, or for CACHE_NAMES the mispredictions. */
static inline uint64_t cache_rank(const struct cache_counts *counts, enum cache_name cache)
{
    return cache == CACHE_NAMES ? cache_mispredictions(counts) : cache_misses(counts, cache);
}
