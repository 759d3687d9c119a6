/* regions.c: make each interval's basic block vector a point, and take one from each cluster. */
#include "analysis/regions/regions.h"

#include "analysis/regions/clusters.h"
#include "analysis/regions/vectors.h"
#include "util/fail.h"
#include "util/text.h"

enum {
    USUAL_MOST = 50,
    USUAL_INTERVALS = 1000, /* at least, so that USUAL_MOST and their warm-ups make a tenth */
    SHORTEST_USUAL_INTERVAL = 10000,
    LONGEST_USUAL_INTERVAL = 100000000,
    COVERED_SHARE = 10, /* one in so many instructions */
};

#define ALIKE 0.002F /* a distance between points that is not worth another region */

struct projection {
    GArray *points;
    GArray *directions; /* of struct point, by block number */
    GRand *dice;
    uint64_t interval;
};

/* Each block has a random direction, which keeps the distances between vectors nearly as they are.
 */
static const struct point *direction_of(const struct projection *projection, uint32_t number)
{
    while (projection->directions->len <= number) {
        struct point direction;
        for (unsigned axis = 0; axis < POINT_DIMENSIONS; axis++)
            direction.at[axis] = (float)g_rand_double_range(projection->dice, -1, 1);
        g_array_append_val(projection->directions, direction);
    }
    return &g_array_index(projection->directions, struct point, number);
}

static void project(void *state, const struct block_vector *vector)
{
    const struct projection *projection = state;
    struct point point = {0};
    for (size_t i = 0; i < vector->length; i++) {
        const struct point *direction = direction_of(projection, vector->numbers[i]);
        float share = (float)vector->counts[vector->numbers[i]] / (float)projection->interval;
        for (unsigned axis = 0; axis < POINT_DIMENSIONS; axis++)
            point.at[axis] += share * direction->at[axis];
    }
    g_array_append_val(projection->points, point);
}

/* 1, 2 or 5 times a power of ten. */
static uint64_t usual_interval(uint64_t instructions)
{
    uint64_t limit = instructions / USUAL_INTERVALS, power = SHORTEST_USUAL_INTERVAL;
    limit = MAX(MIN(limit, LONGEST_USUAL_INTERVAL), instructions / REGIONS_MOST_INTERVALS * 3);
    while (power * 10 <= limit)
        power *= 10;
    return power * (power * 5 <= limit ? 5 : power * 2 <= limit ? 2 : 1);
}

static ff_status settle_options(uint64_t instructions, struct regions_options *options,
                                ff_error *error)
{
    if (!options->interval)
        options->interval = usual_interval(instructions);
    if (options->warmup == REGIONS_USUAL_WARMUP)
        options->warmup = options->interval;
    if (options->interval > instructions)
        return FAIL(error, FF_ERR_ARGUMENT,
                    "%s instructions do not fill one interval of %s; choose a lower --interval",
                    text_count(instructions).text, text_count(options->interval).text);
    if (instructions / options->interval > REGIONS_MOST_INTERVALS)
        return FAIL(error, FF_ERR_LIMIT,
                    "that makes more than %s intervals; choose a higher --interval",
                    text_count(REGIONS_MOST_INTERVALS).text);
    if (options->most > REGIONS_MOST)
        return FAIL(error, FF_ERR_LIMIT, "there can be at most %s regions",
                    text_count(REGIONS_MOST).text);
    uint64_t each = options->interval + MIN(options->warmup, instructions);
    if (!options->most)
        options->most = CLAMP(instructions / COVERED_SHARE / each, 1, USUAL_MOST);
    return FF_OK;
}

static int compare_middles(const void *left, const void *right)
{
    const struct cluster *a = left, *b = right;
    return (a->middle > b->middle) - (a->middle < b->middle);
}

static struct regions *regions_of(GArray *clusters, const struct regions_options *options,
                                  uint64_t instructions)
{
    struct regions *regions = g_new(struct regions, 1);
    *regions = (struct regions){instructions, options->interval, 0,
                                g_array_new(FALSE, FALSE, sizeof(struct weighted_region))};
    uint64_t intervals = instructions / options->interval, end = 0;
    g_array_sort(clusters, compare_middles);
    for (guint i = 0; i < clusters->len; i++) {
        const struct cluster *cluster = &g_array_index(clusters, struct cluster, i);
        struct weighted_region region = {.from = cluster->middle * options->interval,
                                         .weight = (double)cluster->size / (double)intervals};
        region.warmup = MIN(options->warmup, region.from);
        region.cut_from = regions->covered + MIN(region.warmup, region.from - end);
        regions->covered = region.cut_from + options->interval;
        end = region.from + options->interval;
        g_array_append_val(regions->chosen, region);
    }
    return regions;
}

ff_status regions_choose(const struct view *view, const struct regions_options *options,
                         struct regions **regions, ff_error *error)
{
    struct regions_options settled = *options;
    *regions = NULL;
    ff_status status = settle_options(view->summary->instructions, &settled, error);
    if (status != FF_OK)
        return status;
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(struct point));
    g_autoptr(GArray) directions = g_array_new(FALSE, FALSE, sizeof(struct point));
    g_autoptr(GRand) dice = g_rand_new_with_seed(settled.seed);
    struct projection projection = {points, directions, dice, settled.interval};
    uint64_t rest;
    status = vectors_walk(view, settled.interval, project, &projection, &rest, error);
    if (status != FF_OK)
        return status;
    if (points->len == 0)
        return FAIL(error, FF_ERR_CORRUPT, "%s holds fewer instructions than it says", view->path);
    g_autoptr(GArray) clusters = clusters_find(&g_array_index(points, struct point, 0), points->len,
                                               settled.most, ALIKE, settled.seed);
    *regions = regions_of(clusters, &settled, points->len * settled.interval + rest);
    return FF_OK;
}

void regions_free(struct regions *regions)
{
    g_array_unref(regions->chosen);
    g_free(regions);
}
