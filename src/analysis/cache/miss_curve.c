/* miss_curve.c: simulate data caches of doubling sizes together.
 *
 * A cache with twice the sets holds all that the smaller one holds, and fills its other ways with
 * the lines that the smaller one evicted last. So a size keeps only those spare lines, and sees
 * only the misses of the size before. The walk does the smallest; a second thread does the rest. */
#include "analysis/cache/miss_curve.h"

#include "model/walk/walk.h"

enum { LEAST_SIZE = 8 << 10, MOST_SIZE = 64 << 20, PARCEL_MISSES = 1 << 12, BACKLOG = 30 };

struct larger_cache {
    uint64_t set_mask;
    uint64_t *spares; /* room for `ways` in each set, oldest first; 0 is an empty way */
    uint16_t *shared; /* for each set, how many of its lines the smaller cache holds */
};

struct miss_counter {
    struct miss_curve curve;
    struct cache_level smallest;
    struct larger_cache larger[MISS_CURVE_MOST_POINTS]; /* by point, from 1 */
    GArray *uses, *missed;                              /* of the latest batch */
    GArray *parcel;                                     /* of struct line_miss; being filled */
    struct walk *walk;                                  /* NULL once it has ended */
    miss_visitor *visit;
    void *state;
};

/* Returns whether the larger cache missed too. If so, the victim is now its own. */
static inline bool pass_up(const struct larger_cache *cache, unsigned ways, struct line_miss *miss)
{
    if (miss->victim) {
        uint64_t set = miss->victim & cache->set_mask;
        cache->spares[set * ways + ways - cache->shared[set]--] = miss->victim;
    }
    uint64_t set = miss->line & cache->set_mask, *spares = cache->spares + set * ways;
    /* Closes up from the newest end, as far as the line or else over the oldest. */
    uint64_t removed = 0;
    for (unsigned way = ways - cache->shared[set]++; way-- > 0 && removed != miss->line;) {
        uint64_t newer = removed;
        removed = spares[way];
        spares[way] = newer;
    }
    miss->victim = removed;
    return removed != miss->line;
}

static ff_status simulate_parcel(void *context, void *data, G_GNUC_UNUSED ff_error *error)
{
    struct miss_counter *counter = context;
    const GArray *parcel = *(GArray **)data;
    struct line_miss *misses = (void *)parcel->data;
    size_t count = parcel->len;
    for (unsigned point = 1; point < counter->curve.count; point++) {
        const struct larger_cache cache = counter->larger[point];
        size_t kept = 0, accesses = 0;
        for (size_t i = 0; i < count; i++) {
            struct line_miss miss = misses[i];
            if (!pass_up(&cache, counter->curve.ways, &miss))
                continue;
            accesses += kept == 0 || misses[kept - 1].origin != miss.origin;
            misses[kept++] = miss;
        }
        counter->curve.points[point].misses += accesses;
        count = kept;
    }
    return FF_OK;
}

static struct miss_counter *miss_counter_new(struct cache_shape smallest)
{
    struct miss_counter *counter = g_new0(struct miss_counter, 1);
    struct miss_curve *curve = &counter->curve;
    *curve = (struct miss_curve){.ways = smallest.ways, .line = smallest.line};
    cache_level_init(&counter->smallest, smallest);
    curve->points[curve->count++].size = smallest.size;
    for (uint64_t size = 2 * smallest.size; size <= MOST_SIZE; size *= 2) {
        uint64_t sets = size / curve->ways / curve->line;
        counter->larger[curve->count] = (struct larger_cache){
            sets - 1, g_new0(uint64_t, sets * curve->ways), g_new0(uint16_t, sets)};
        curve->points[curve->count++].size = size;
    }

    counter->uses = g_array_new(FALSE, FALSE, sizeof(struct line_use));
    counter->missed = g_array_new(FALSE, FALSE, sizeof(struct line_miss));
    return counter;
}

const struct line_miss *miss_counter_add(struct miss_counter *counter, const ff_batch *batch,
                                         size_t *count)
{
    size_t room = 2 * batch->access_count;
    struct line_use *uses = (void *)g_array_set_size(counter->uses, room)->data;
    struct line_miss *missed = (void *)g_array_set_size(counter->missed, room)->data;
    uint64_t first_origin = counter->curve.accesses;
    size_t kept = cache_level_sift_accesses(&counter->smallest, batch, first_origin, uses);
    size_t missed_lines = cache_level_use(&counter->smallest, uses, kept, missed);
    g_array_append_vals(counter->parcel, missed, missed_lines);
    *count = 0;
    for (size_t i = 0; i < missed_lines; i++) {
        missed[i].origin -= first_origin;
        if (*count == 0 || missed[*count - 1].origin != missed[i].origin)
            missed[(*count)++] = missed[i];
    }
    counter->curve.accesses += batch->access_count;
    counter->curve.points[0].misses += *count;
    return missed;
}

static void miss_counter_finish(struct miss_counter *counter, struct miss_curve *curve)
{
    *curve = counter->curve;
    cache_level_clear(&counter->smallest);
    for (unsigned i = 1; i < curve->count; i++) {
        g_free(counter->larger[i].spares);
        g_free(counter->larger[i].shared);
    }
    g_array_unref(counter->uses);
    g_array_unref(counter->missed);
    walk_close(counter->walk);
    g_free(counter);
}

static ff_status fill_parcel(void *context, void *data, ff_error *error)
{
    struct miss_counter *counter = context;
    GArray **parcel = data;
    if (!counter->walk)
        return FF_END;
    counter->parcel = *parcel = *parcel ? g_array_set_size(*parcel, 0)
                                        : g_array_new(FALSE, FALSE, sizeof(struct line_miss));
    ff_status status = FF_OK;
    const ff_batch *batch;
    while (status == FF_OK && counter->parcel->len < PARCEL_MISSES &&
           (status = walk_next(counter->walk, &batch, error)) == FF_OK)
        status = counter->visit(counter->state, counter, batch, error);
    if (status != FF_END)
        return status;
    g_clear_pointer(&counter->walk, walk_close);
    return FF_OK;
}

static void clear_parcel(void *parcel)
{
    g_clear_pointer((GArray **)parcel, g_array_unref);
}

ff_status miss_curve_walk(const struct view *view, struct cache_shape smallest, miss_visitor *visit,
                          void *state, struct miss_curve *curve, ff_error *error)
{
    static const struct stages stages = {fill_parcel,      NULL,         simulate_parcel,
                                         sizeof(GArray *), clear_parcel, BACKLOG};
    struct miss_counter *counter = miss_counter_new(smallest);
    counter->visit = visit;
    counter->state = state;
    ff_status status = walk_open(view, FF_WANT_ACCESSES, &counter->walk, error);
    if (status == FF_OK)
        status = share_stages(&stages, counter, error);
    miss_counter_finish(counter, curve);
    return status;
}

static ff_status only_count(G_GNUC_UNUSED void *state, struct miss_counter *counter,
                            const ff_batch *batch, G_GNUC_UNUSED ff_error *error)
{
    size_t count;
    if (batch->kind != FF_BATCH_FAULTED_ACCESSES)
        miss_counter_add(counter, batch, &count);
    return FF_OK;
}

ff_status miss_curve_compute(const struct view *view, struct cache_shape like,
                             struct miss_curve *curve, ff_error *error)
{
    ff_status status = view_need_level(view, FF_LEVEL_MEMORY, "the miss-ratio curve", error);
    if (status != FF_OK)
        return status;
    while (like.size / 2 >= MAX(LEAST_SIZE, like.ways * like.line))
        like.size /= 2;
    return miss_curve_walk(view, like, only_count, NULL, curve, error);
}
