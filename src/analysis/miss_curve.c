/* miss_curve.c: simulate data caches of doubling sizes together.
 *
 * Each size sees only the uses that were not of their set's latest line in the size before, so the
 * work shrinks as the caches grow. The walk does the smallest; a second thread does the rest. */
#include "analysis/miss_curve.h"

#include "analysis/walk.h"

enum {
    LEAST_SIZE = 8 << 10,
    MOST_SIZE = 64 << 20,
    PARCEL_USES = 1 << 14,
    PARCELS = 32,
    PIECE_USES = 1 << 10,
};

struct parcel {
    struct line_use *uses;
    size_t count, room;
};

struct miss_counter {
    struct miss_curve curve;
    struct cache_level levels[MISS_CURVE_MOST_POINTS];
    struct parcel parcels[PARCELS];
    struct parcel *filling;
    struct parcel missed; /* of the latest batch */
    GAsyncQueue *empty;
    GThreadPool *worker; /* one thread, so parcels stay in order */
};

/* Leaves in the parcel what the next size has to see. */
static uint64_t count_misses(const struct cache_level *level, struct parcel *parcel)
{
    struct line_use missed[PIECE_USES];
    uint64_t misses = 0, last_origin = UINT64_MAX;
    size_t kept = 0;
    for (size_t done = 0; done < parcel->count; done += PIECE_USES) {
        struct use_counts counts =
            cache_level_use(level, parcel->uses + done, MIN(parcel->count - done, PIECE_USES),
                            parcel->uses + kept, missed);
        kept += counts.moved;
        for (size_t i = 0; i < counts.missed; i++) {
            misses += missed[i].origin != last_origin;
            last_origin = missed[i].origin;
        }
    }
    parcel->count = kept;
    return misses;
}

static void simulate_parcel(void *data, void *state)
{
    struct miss_counter *counter = state;
    struct parcel *parcel = data;
    for (unsigned i = 1; i < counter->curve.count; i++)
        counter->curve.points[i].misses += count_misses(&counter->levels[i], parcel);
    parcel->count = 0;
    g_async_queue_push(counter->empty, parcel);
}

struct miss_counter *miss_counter_new(struct cache_shape smallest)
{
    struct miss_counter *counter = g_new0(struct miss_counter, 1);
    struct miss_curve *curve = &counter->curve;
    struct cache_shape shape = smallest;
    *curve = (struct miss_curve){.ways = shape.ways, .line = shape.line};
    do {
        cache_level_init(&counter->levels[curve->count], shape);
        curve->points[curve->count++].size = shape.size;
        shape.size *= 2;
    } while (shape.size <= MOST_SIZE);

    counter->empty = g_async_queue_new();
    counter->filling = &counter->parcels[0];
    for (unsigned i = 1; i < PARCELS; i++)
        g_async_queue_push(counter->empty, &counter->parcels[i]);
    counter->worker = g_thread_pool_new(simulate_parcel, counter, 1, TRUE, NULL);
    return counter;
}

static void make_room(struct parcel *parcel, size_t room)
{
    if (parcel->room < room) {
        parcel->room = room;
        parcel->uses = g_renew(struct line_use, parcel->uses, room);
    }
}

const struct line_use *miss_counter_add(struct miss_counter *counter, const ff_batch *batch,
                                        size_t *count)
{
    struct parcel *parcel = counter->filling;
    make_room(parcel, PARCEL_USES + 2 * batch->access_count);
    make_room(&counter->missed, 2 * batch->access_count);
    struct line_use *uses = parcel->uses + parcel->count, *missed = counter->missed.uses;
    uint64_t first_origin = counter->curve.accesses;
    size_t kept = cache_level_sift_accesses(&counter->levels[0], batch, first_origin, uses);
    size_t missed_lines = cache_level_use(&counter->levels[0], uses, kept, NULL, missed).missed;
    *count = 0;
    for (size_t i = 0; i < missed_lines; i++) {
        uint64_t index = missed[i].origin - first_origin;
        if (*count == 0 || missed[*count - 1].origin != index)
            missed[(*count)++] = (struct line_use){missed[i].line, index};
    }
    counter->curve.accesses += batch->access_count;
    counter->curve.points[0].misses += *count;
    parcel->count += kept;
    if (parcel->count >= PARCEL_USES) {
        g_thread_pool_push(counter->worker, parcel, NULL);
        counter->filling = g_async_queue_pop(counter->empty);
    }
    return missed;
}

void miss_counter_finish(struct miss_counter *counter, struct miss_curve *curve)
{
    g_thread_pool_push(counter->worker, counter->filling, NULL);
    g_thread_pool_free(counter->worker, FALSE, TRUE);
    *curve = counter->curve;
    for (unsigned i = 0; i < curve->count; i++)
        cache_level_clear(&counter->levels[i]);
    for (unsigned i = 0; i < PARCELS; i++)
        g_free(counter->parcels[i].uses);
    g_free(counter->missed.uses);
    g_async_queue_unref(counter->empty);
    g_free(counter);
}

static ff_status visit(void *counter, const ff_batch *batch, ff_error *error G_GNUC_UNUSED)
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
    struct miss_counter *counter = miss_counter_new(like);
    status = walk_batches(view, FF_WANT_ACCESSES, visit, counter, error);
    miss_counter_finish(counter, curve);
    return status;
}
