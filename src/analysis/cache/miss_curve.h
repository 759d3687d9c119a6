/* miss_curve.h: the misses of data caches of every size, from one pass. */
#pragma once

#include "analysis/cache/cache_level.h"
#include "model/select.h"

enum { MISS_CURVE_MOST_POINTS = 24 };

/* Sizes double, up to about 64 MiB. Every count is exact. */
struct miss_curve {
    uint64_t ways, line; /* of all the caches */
    uint64_t accesses;   /* a miss ratio is misses / accesses; may be 0 */
    unsigned count;
    struct miss_curve_point {
        uint64_t size, misses;
    } points[MISS_CURVE_MOST_POINTS];
};

/* For caches with the ways and line size of `like`, such as CACHE_DEFAULT_L1, from about 8 KiB.
 * The trace must have FF_LEVEL_MEMORY or more. */
ff_status miss_curve_compute(const struct view *view, struct cache_shape like,
                             struct miss_curve *curve, ff_error *error);

struct miss_counter;
/* A walk_visitor that passes the batches that count to miss_counter_add(). */
typedef ff_status miss_visitor(void *state, struct miss_counter *counter, const ff_batch *batch,
                               ff_error *error);

/* The same curve from the size of `smallest`, in a walk that the caller takes part in. */
ff_status miss_curve_walk(const struct view *view, struct cache_shape smallest, miss_visitor *visit,
                          void *state, struct miss_curve *curve, ff_error *error);
/* Returns the batch's misses in the smallest cache, until the next call. An origin is the index of
 * an access, and comes once. */
const struct line_miss *miss_counter_add(struct miss_counter *counter, const ff_batch *batch,
                                         size_t *count);
