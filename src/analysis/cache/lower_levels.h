/* lower_levels.h: take the misses of the first levels in program order, pass them on, and count.
 *
 * A cache's state depends on all that came before, yet the first levels can run on several cores.
 * Each worker starts its share of the trace with them empty. Its hits are true hits, and each miss
 * that evicts a line is a true miss. Only those that found room are in doubt. They are settled
 * here, against a copy of the first levels that holds what the earlier shares left. */
#pragma once

#include "analysis/cache/cache_data.h"
#include "analysis/cache/first_levels.h"
#include "analysis/cache/miss_curve.h"

struct lower_levels {
    const struct view *view;
    unsigned part_count; /* the part of this number is not counted */
    struct cache_level caches[CACHE_NAMES];
    struct cache_data *data;      /* or NULL */
    struct larger_caches *larger; /* for the curve, or NULL */
    /* By part, as miss_curve_of() takes them; and where the latest access is counted in that. */
    uint64_t (*reached)[MISS_CURVE_MOST_POINTS + 1];
    unsigned latest_reached;
};

/* Empties the lists of misses. At the end of a share it also empties the worker's caches. */
ff_status lower_levels_settle(struct lower_levels *lower, struct first_levels *first,
                              bool ends_share, ff_error *error);
