/* cache.c: lead a walk's batches through the first levels and the lower ones, and sum up. */
#include "analysis/cache/cache.h"

#include "analysis/cache/branches.h"
#include "analysis/cache/lower_levels.h"
#include "model/walk/walk.h"

enum {
    MOST_WAITING_MISSES = 1 << 18, /* in a worker's lists */
    MOST_SHARED_LINES = 1 << 14,   /* of a first level; each share ends by going through them */
};

struct worker {
    _Alignas(64) cache_simulation *simulation; /* apart, as different threads write them */
    struct first_levels first;
};

struct cache_simulation {
    struct cache_options options;
    struct worker *workers;
    unsigned worker_count;
    struct lower_levels lower;
    struct predictor *predictor;
};

static ff_status open_for(const struct view *view, const struct cache_options *options,
                          unsigned worker_count, cache_simulation **simulation, ff_error *error)
{
    cache_simulation *opened = *simulation = g_new(cache_simulation, 1);
    *opened = (cache_simulation){
        .options = *options,
        .workers = g_aligned_alloc(worker_count, sizeof(struct worker), _Alignof(struct worker)),
        .worker_count = worker_count,
        .predictor = options->branches ? g_new0(struct predictor, 1) : NULL,
    };
    struct lower_levels *lower = &opened->lower;
    lower->view = view;
    lower->part_count = options->part_of_thread ? options->part_count : 1;
    lower->larger = options->curve ? larger_caches_new(options->shapes[CACHE_D1]) : NULL;
    lower->reached = g_malloc0_n(lower->part_count + 1, sizeof *lower->reached);
    for (enum cache_name name = 0; name < CACHE_NAMES; name++)
        cache_level_init(&lower->caches[name], options->shapes[name]);
    for (unsigned i = 0; i < worker_count; i++) {
        opened->workers[i].simulation = opened;
        first_levels_init(&opened->workers[i].first, view, options->shapes);
    }
    ff_status status = options->by_data ? cache_data_open(view, lower->part_count,
                                                          options->allocators, &lower->data, error)
                                        : FF_OK;
    if (status != FF_OK)
        g_clear_pointer(simulation, cache_simulation_close);
    return status;
}

ff_status cache_simulation_open(const struct view *view, const struct cache_options *options,
                                cache_simulation **simulation, ff_error *error)
{
    return open_for(view, options, 1, simulation, error);
}

void cache_simulation_close(cache_simulation *simulation)
{
    if (!simulation)
        return;
    for (unsigned i = 0; i < simulation->worker_count; i++)
        first_levels_clear(&simulation->workers[i].first);
    for (enum cache_name name = 0; name < CACHE_NAMES; name++)
        cache_level_clear(&simulation->lower.caches[name]);
    g_aligned_free(simulation->workers);
    g_free(simulation->predictor);
    larger_caches_free(simulation->lower.larger);
    g_free(simulation->lower.reached);
    cache_data_close(simulation->lower.data);
    g_free(simulation);
}

/* ---- Walks ---- */

static void feed_worker(struct worker *worker, const ff_batch *batch, bool is_counted)
{
    const cache_simulation *simulation = worker->simulation;
    const struct cache_options *options = &simulation->options;
    if (batch->kind == FF_BATCH_FAULTED_ACCESSES)
        return;
    unsigned part = options->part_of_thread ? options->part_of_thread[batch->thread->index] : 0;
    struct tally *const *of_runs =
        first_levels_feed(&worker->first, is_counted ? part : simulation->lower.part_count, batch);
    if (simulation->predictor)
        predictor_feed(simulation->predictor, batch, of_runs);
}

static ff_status settle(void *state, bool ends_share, ff_error *error)
{
    struct worker *worker = state;
    return lower_levels_settle(&worker->simulation->lower, &worker->first, ends_share, error);
}

ff_status cache_simulation_feed(cache_simulation *simulation, const ff_batch *batch,
                                bool is_counted, ff_error *error)
{
    feed_worker(simulation->workers, batch, is_counted);
    return settle(simulation->workers, false, error);
}

static ff_status feed_in_order(void *simulation, const ff_batch *batch, bool is_selected,
                               ff_error *error)
{
    return cache_simulation_feed(simulation, batch, is_selected, error);
}

static bool feed_share(void *state, const ff_batch *batch)
{
    struct worker *worker = state;
    const struct miss_list *lists = worker->first.misses;
    feed_worker(worker, batch, true);
    return lists[CACHE_I1].count + lists[CACHE_D1].count + lists[CACHE_DTLB].count >
           MOST_WAITING_MISSES;
}

static bool can_share(const struct cache_options *options)
{
    for (const struct cache_shape *shape = options->shapes; shape < options->shapes + CACHE_L2;
         shape++)
        if (shape->size > MOST_SHARED_LINES * shape->line)
            return false;
    return !options->branches;
}

ff_status cache_simulate(const struct view *view, const struct cache_options *options, bool warms,
                         cache_simulation **simulation, ff_error *error)
{
    static const struct relay relay = {feed_share, settle};
    unsigned want = FF_WANT_ACCESSES | (warms ? WALK_CONTEXT : 0);
    bool shares = can_share(options) && walk_can_share(view, want);
    ff_status status = open_for(view, options, shares ? walk_worker_count() : 1, simulation, error);
    if (status != FF_OK)
        return status;
    status = shares ? walk_relay(view, want, &relay, (*simulation)->workers, sizeof(struct worker),
                                 error)
                    : walk_with_context(view, want, feed_in_order, *simulation, error);
    if (status != FF_OK)
        g_clear_pointer(simulation, cache_simulation_close);
    return status;
}

/* ---- Results ---- */

void cache_visit_instructions(const cache_simulation *simulation, tally_visitor *visit, void *state)
{
    for (unsigned i = 0; i < simulation->worker_count; i++)
        tallies_visit(&simulation->workers[i].first.tallies, simulation->lower.part_count, visit,
                      state);
}

struct sum {
    unsigned part;
    struct cache_counts counts;
};

static void add_to_sum(void *state, unsigned part, G_GNUC_UNUSED const ff_block *block,
                       G_GNUC_UNUSED unsigned instruction, const struct cache_counts *counts)
{
    struct sum *sum = state;
    if (sum->part == part || sum->part == CACHE_ALL_PARTS)
        cache_counts_add(&sum->counts, counts);
}

struct cache_counts cache_total(const cache_simulation *simulation, unsigned part)
{
    struct sum sum = {.part = part};
    cache_visit_instructions(simulation, add_to_sum, &sum);
    return sum.counts;
}

struct miss_curve cache_curve(const cache_simulation *simulation, unsigned part,
                              const struct cache_counts *total)
{
    uint64_t reached[MISS_CURVE_MOST_POINTS + 1] = {0};
    for (unsigned each = 0; each < simulation->lower.part_count; each++)
        for (unsigned i = 0; i <= MISS_CURVE_MOST_POINTS; i++)
            reached[i] +=
                each == part || part == CACHE_ALL_PARTS ? simulation->lower.reached[each][i] : 0;
    return miss_curve_of(simulation->options.shapes[CACHE_D1], cache_data_accesses(total), reached);
}

struct cache_data *cache_data_of(const cache_simulation *simulation)
{
    return simulation->lower.data;
}
