/* cache.c: pass the misses of the first levels on, in program order, and count them.
 *
 * A cache's state depends on all that came before, yet the first levels can run on several cores.
 * Each worker starts its share of the trace with them empty. Its hits are true hits, and so is each
 * miss that evicts a line a true miss. Only those that found room are in doubt. They are settled in
 * order, against a copy that holds what the earlier shares left. */
#include "analysis/cache/cache.h"

#include "analysis/cache/branches.h"
#include "analysis/cache/first_levels.h"
#include "model/walk/walk.h"

enum {
    MOST_WAITING_MISSES = 1 << 18, /* in a worker's lists */
    MOST_SHARED_LINES = 1 << 14,   /* of a first level; each share ends by going through them */
    PREFETCH_DISTANCE = 4,         /* in misses */
};

struct worker {
    _Alignas(64) cache_simulation *simulation; /* apart, as different threads write them */
    struct first_levels first;
};

/* The access whose misses are being counted. */
struct missed_access {
    uint64_t position, address, line;
    enum cache_name cache;
    unsigned curve_sizes; /* that it has missed in */
};

struct cache_simulation {
    const struct view *view;
    struct cache_options options;
    struct worker *workers;
    unsigned worker_count;
    struct cache_level caches[CACHE_NAMES];
    struct predictor *predictor;
    struct larger_caches *larger;
    uint64_t (*reached)[MISS_CURVE_MOST_POINTS + 1]; /* by part: see miss_curve_of() */
    struct cache_data *data;
    struct missed_access latest;
};

static ff_status open_for(const struct view *view, const struct cache_options *options,
                          unsigned worker_count, cache_simulation **simulation, ff_error *error)
{
    cache_simulation *opened = *simulation = g_new(cache_simulation, 1);
    *opened = (cache_simulation){
        .view = view,
        .options = *options,
        .workers = g_aligned_alloc(worker_count, sizeof(struct worker), _Alignof(struct worker)),
        .worker_count = worker_count,
        .predictor = options->branches ? g_new0(struct predictor, 1) : NULL,
        .larger = options->curve ? larger_caches_new(options->shapes[CACHE_D1]) : NULL,
    };
    /* One more part takes what is not counted. */
    opened->options.part_count = options->part_of_thread ? options->part_count : 1;
    opened->reached = g_malloc0_n(opened->options.part_count + 1, sizeof *opened->reached);
    for (enum cache_name name = 0; name < CACHE_NAMES; name++)
        cache_level_init(&opened->caches[name], options->shapes[name]);
    for (unsigned i = 0; i < worker_count; i++) {
        opened->workers[i].simulation = opened;
        first_levels_init(&opened->workers[i].first, view, options->shapes);
    }
    ff_status status = options->by_data ? cache_data_open(view, opened->options.part_count,
                                                          options->allocators, &opened->data, error)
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
        cache_level_clear(&simulation->caches[name]);
    g_aligned_free(simulation->workers);
    g_free(simulation->predictor);
    larger_caches_free(simulation->larger);
    g_free(simulation->reached);
    cache_data_close(simulation->data);
    g_free(simulation);
}

/* ---- Settling misses ---- */

static bool misses_in(const struct cache_level *cache, const struct miss *miss)
{
    uint64_t space = miss->line >> CACHE_SPACE_SHIFT << CACHE_SPACE_SHIFT;
    uint64_t line = miss->address >> cache->line_bits | space;
    bool missed = cache_level_use(cache, line) != line;
    if ((miss->address ^ (miss->address + miss->size - 1)) >> cache->line_bits)
        missed |= cache_level_use(cache, line + 1) != line + 1;
    return missed;
}

/* Returns a bit for each cache that the access misses in. */
static unsigned go_down(cache_simulation *simulation, enum cache_name first,
                        const struct miss *miss)
{
    unsigned missed = 1U << first;
    for (enum cache_name name = CACHE_L2; first != CACHE_DTLB && name < CACHE_NAMES; name++) {
        if (!simulation->caches[name].lines)
            continue;
        if (!misses_in(&simulation->caches[name], miss))
            break;
        missed |= 1U << name;
    }
    return missed;
}

static void add_misses(struct cache_counts *counts, unsigned caches, enum cache_traffic traffic)
{
    for (; caches; caches &= caches - 1)
        counts->misses[__builtin_ctz(caches)][traffic]++;
}

static void extend_curve(cache_simulation *simulation, const struct miss *miss, uint64_t victim)
{
    struct missed_access *latest = &simulation->latest;
    uint64_t *reached = simulation->reached[miss->part];
    unsigned sizes = larger_caches_use(simulation->larger, miss->line, victim);
    reached[latest->curve_sizes]--; /* an access counts once, even with two lines */
    latest->curve_sizes = MAX(latest->curve_sizes, sizes);
    reached[latest->curve_sizes]++;
}

static ff_status charge_data(const cache_simulation *simulation, const struct miss *miss,
                             unsigned missed, ff_error *error)
{
    unsigned part = miss->part;
    if (part == simulation->options.part_count)
        return FF_OK;
    struct cache_counts *counts = cache_data_of_code(simulation->data, part);
    ff_status status = FF_OK;
    if (miss->traffic != CACHE_FETCH)
        status = cache_data_find(simulation->data, part,
                                 ff_trace_thread(simulation->view->trace, miss->thread),
                                 miss->position, miss->address, &counts, error);
    add_misses(counts, missed, miss->traffic);
    return status;
}

static ff_status settle_miss(cache_simulation *simulation, enum cache_name name,
                             const struct miss *miss, ff_error *error)
{
    uint64_t victim =
        miss->victim ? miss->victim : cache_level_use(&simulation->caches[name], miss->line);
    if (victim == miss->line)
        return FF_OK;

    struct missed_access *latest = &simulation->latest;
    bool is_second_line = latest->address == miss->address && latest->line + 1 == miss->line &&
                          latest->position == miss->position && latest->cache == name;
    if (!is_second_line)
        *latest = (struct missed_access){miss->position, miss->address, miss->line, name, 0};
    if (simulation->larger && name == CACHE_D1)
        extend_curve(simulation, miss, victim);
    if (is_second_line)
        return FF_OK;

    unsigned missed = go_down(simulation, name, miss);
    add_misses(miss->counts, missed, miss->traffic);
    return simulation->data ? charge_data(simulation, miss, missed, error) : FF_OK;
}

/* The last level is too large for the host's own caches. */
static void prepare_for(const cache_simulation *simulation, const struct miss_list *list,
                        size_t index)
{
    const struct cache_level *last = &simulation->caches[CACHE_LL];
    if (last->lines && index < list->count)
        __builtin_prefetch(cache_level_set(last, list->items[index].address >> last->line_bits));
}

/* Orders misses by position. An instruction's fetch comes before its accesses. */
static uint64_t rank_of(const struct miss_list *list, size_t index, enum cache_name name)
{
    return index < list->count ? list->items[index].position * CACHE_FIRST_LEVELS + name
                               : UINT64_MAX;
}

/* Merges the lists, taking from each for as long as it is ahead of the others. */
static ff_status settle(void *state, bool ends_share, ff_error *error)
{
    struct worker *worker = state;
    struct miss_list *lists = worker->first.misses;
    size_t taken[CACHE_FIRST_LEVELS] = {0};
    ff_status status = FF_OK;
    for (enum cache_name from = 0, idle = 0; idle < CACHE_L2; from = (from + 1) % CACHE_L2) {
        uint64_t limit = UINT64_MAX;
        for (enum cache_name name = 0; name < CACHE_L2; name++)
            limit = name == from ? limit : MIN(limit, rank_of(&lists[name], taken[name], name));
        size_t next = taken[from];
        for (; status == FF_OK && rank_of(&lists[from], next, from) < limit; next++) {
            prepare_for(worker->simulation, &lists[from], next + PREFETCH_DISTANCE);
            status = settle_miss(worker->simulation, from, &lists[from].items[next], error);
        }
        idle = next == taken[from] ? idle + 1 : 0;
        taken[from] = next;
    }
    for (enum cache_name name = 0; name < CACHE_L2; name++) {
        lists[name].count = 0;
        if (ends_share)
            cache_level_take_over(&worker->simulation->caches[name], &worker->first.caches[name]);
    }
    return status;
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
        first_levels_feed(&worker->first, is_counted ? part : options->part_count, batch);
    if (simulation->predictor)
        predictor_feed(simulation->predictor, batch, of_runs);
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
        tallies_visit(&simulation->workers[i].first.tallies, simulation->options.part_count, visit,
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
    for (unsigned each = 0; each < simulation->options.part_count; each++)
        for (unsigned i = 0; i <= MISS_CURVE_MOST_POINTS; i++)
            reached[i] +=
                each == part || part == CACHE_ALL_PARTS ? simulation->reached[each][i] : 0;
    return miss_curve_of(simulation->options.shapes[CACHE_D1], cache_data_accesses(total), reached);
}

struct cache_data *cache_data_of(const cache_simulation *simulation)
{
    return simulation->data;
}
