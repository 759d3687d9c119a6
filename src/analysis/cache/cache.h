/* cache.h: run a trace through caches, a TLB and a branch predictor, counting as cachegrind does.
 */
#pragma once

#include "analysis/cache/cache_data.h"
#include "analysis/cache/miss_curve.h"
#include "analysis/cache/tally.h"

struct cache_options {
    struct cache_shape shapes[CACHE_NAMES]; /* one with a size of 0 is left out */
    bool branches, curve, by_data;
    const char *const *allocators; /* for `by_data`; as in struct heap_options */
    /* Threads share the caches, but their counts can be kept apart, in numbered parts. The array
     * is by thread index, and is borrowed. Without it all are in part 0. */
    const unsigned *part_of_thread;
    unsigned part_count; /* below 256 */
};

#define CACHE_DEFAULT_SHAPES                                                                       \
    {                                                                                              \
        [CACHE_I1] = CACHE_DEFAULT_L1, [CACHE_D1] = CACHE_DEFAULT_L1,                              \
        [CACHE_LL] = CACHE_DEFAULT_LL                                                              \
    }

typedef struct cache_simulation cache_simulation;

void cache_simulation_close(cache_simulation *simulation); /* accepts NULL; before its view */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cache_simulation, cache_simulation_close)

/* Simulates the view's selection, on all cores if it can. With `warms`, all that the selected
 * threads do from the view's `context_from` on goes through the caches too, but is not counted. */
ff_status cache_simulate(const struct view *view, const struct cache_options *options, bool warms,
                         cache_simulation **simulation, ff_error *error);

/* In place of that, for a caller with a walk of its own. It passes every batch, in order. Without
 * accesses, as at level flow, the counts of instructions and of I1 are still right. */
ff_status cache_simulation_open(const struct view *view, const struct cache_options *options,
                                cache_simulation **simulation, ff_error *error);
ff_status cache_simulation_feed(cache_simulation *simulation, const ff_batch *batch,
                                bool is_counted, ff_error *error);

/* ---- What has been counted so far ---- */

/* An instruction may come several times, for it can lie in several blocks. */
void cache_visit_instructions(const cache_simulation *simulation, tally_visitor *visit,
                              void *state);

#define CACHE_ALL_PARTS UINT_MAX

struct cache_counts cache_total(const cache_simulation *simulation, unsigned part);
/* From D1's size up. It needs the option `curve`, and takes its `accesses` from `total`. */
struct miss_curve cache_curve(const cache_simulation *simulation, unsigned part,
                              const struct cache_counts *total);
/* For cache_data_rows(). NULL without the option `by_data`. */
struct cache_data *cache_data_of(const cache_simulation *simulation);
