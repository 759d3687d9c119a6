/* miss_curve.h: the misses of data caches of doubling sizes, from those of the smallest.
 *
 * A cache with twice the sets holds all that the smaller one holds, and fills its other ways with
 * the lines that the smaller one evicted last. So a size keeps only those spare lines, and sees
 * only the misses of the size before. */
#pragma once

#include "analysis/cache/cache_shape.h"

enum { MISS_CURVE_MOST_POINTS = 24 };

/* Sizes double, up to 64 MiB. Every count is exact. */
struct miss_curve {
    uint64_t ways, line; /* of all the caches */
    uint64_t accesses;   /* a miss ratio is misses / accesses; may be 0 */
    unsigned count;
    struct miss_curve_point {
        uint64_t size, misses;
    } points[MISS_CURVE_MOST_POINTS];
};

struct larger_caches;

struct larger_caches *larger_caches_new(struct cache_shape smallest);
void larger_caches_free(struct larger_caches *caches); /* accepts NULL */

/* Takes a miss of the smallest cache. Returns how many sizes miss, the smallest included. */
unsigned larger_caches_use(struct larger_caches *caches, uint64_t line, uint64_t victim);

/* `reached[N]` is the number of accesses that missed in exactly N sizes. */
struct miss_curve miss_curve_of(struct cache_shape smallest, uint64_t accesses,
                                const uint64_t reached[MISS_CURVE_MOST_POINTS + 1]);
