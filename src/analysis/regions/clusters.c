/* clusters.c: Lloyd's algorithm, from several starts that k-means++ chooses. */
#include "analysis/regions/clusters.h"

#include <math.h>
#include <stdbool.h>

enum { STARTS = 5, MOST_ROUNDS = 50 };

struct member {
    size_t centre;
    float distance; /* from it */
};

struct grouping {
    const struct point *points;
    struct member *members; /* one for each point */
    size_t count;
    GArray *centres; /* of struct point */
    double spread;   /* the sum of the members' distances */
};

/* Squared, as all distances here are. */
static float distance(const struct point *a, const struct point *b)
{
    float sum = 0;
    for (unsigned i = 0; i < POINT_DIMENSIONS; i++)
        sum += (a->at[i] - b->at[i]) * (a->at[i] - b->at[i]);
    return sum;
}

/* Gives each point to the nearest centre. Those before `first` have not moved since the last call.
 * Returns whether any point changed its centre. */
static bool assign(struct grouping *grouping, size_t first)
{
    bool has_changed = false;
    grouping->spread = 0;
    for (size_t i = 0; i < grouping->count; i++) {
        struct member best = first ? grouping->members[i] : (struct member){0, INFINITY};
        for (size_t centre = first; centre < grouping->centres->len; centre++) {
            float away = distance(&grouping->points[i],
                                  &g_array_index(grouping->centres, struct point, centre));
            if (away < best.distance)
                best = (struct member){centre, away};
        }
        has_changed |= best.centre != grouping->members[i].centre;
        grouping->members[i] = best;
        grouping->spread += best.distance;
    }
    return has_changed;
}

/* A point's chance to be the next centre grows with its distance from those so far. */
static void choose_centres(struct grouping *grouping, size_t most, float near, GRand *dice)
{
    size_t next = (size_t)(g_rand_double(dice) * (double)grouping->count);
    g_array_set_size(grouping->centres, 0);
    do {
        g_array_append_vals(grouping->centres, &grouping->points[next], 1);
        assign(grouping, grouping->centres->len - 1);
        double lot = g_rand_double(dice) * grouping->spread;
        for (next = 0; next + 1 < grouping->count && lot >= grouping->members[next].distance;)
            lot -= grouping->members[next++].distance;
    } while (grouping->centres->len < most &&
             grouping->spread > (double)grouping->count * near * near);
}

static void move_centres(struct grouping *grouping)
{
    g_autofree size_t *sizes = g_new0(size_t, grouping->centres->len);
    for (size_t i = 0; i < grouping->count; i++) {
        size_t number = grouping->members[i].centre;
        struct point *centre = &g_array_index(grouping->centres, struct point, number);
        float share = 1 / (float)++sizes[number];
        for (unsigned axis = 0; axis < POINT_DIMENSIONS; axis++)
            centre->at[axis] += share * (grouping->points[i].at[axis] - centre->at[axis]);
    }
}

/* Of points that are as good, the middle one in time is the least touched by other phases. */
static void sum_up(const struct grouping *grouping, GArray *clusters)
{
    g_array_set_size(clusters, 0);
    g_autoptr(GArray) nearest = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t centre = 0; centre < grouping->centres->len; centre++) {
        struct cluster cluster = {0};
        float least = INFINITY;
        for (size_t i = 0; i < grouping->count; i++) {
            const struct member *member = &grouping->members[i];
            cluster.size += member->centre == centre;
            if (member->centre != centre || member->distance > least)
                continue;
            if (member->distance < least)
                g_array_set_size(nearest, 0);
            least = member->distance;
            g_array_append_val(nearest, i);
        }
        if (cluster.size == 0)
            continue;
        cluster.middle = g_array_index(nearest, size_t, nearest->len / 2);
        g_array_append_val(clusters, cluster);
    }
}

GArray *clusters_find(const struct point *points, size_t count, size_t most, float near,
                      uint32_t seed)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
    g_autoptr(GArray) centres = g_array_new(FALSE, FALSE, sizeof(struct point));
    g_autofree struct member *members = g_new0(struct member, count);
    struct grouping grouping = {points, members, count, centres, 0};
    GArray *clusters = g_array_new(FALSE, FALSE, sizeof(struct cluster));
    double least_spread = INFINITY;
    for (unsigned start = 0; start < STARTS; start++) {
        choose_centres(&grouping, most, near, dice);
        unsigned rounds = 0;
        do
            move_centres(&grouping);
        while (assign(&grouping, 0) && ++rounds < MOST_ROUNDS);
        if (grouping.spread < least_spread) {
            least_spread = grouping.spread;
            sum_up(&grouping, clusters);
        }
    }
    return clusters;
}
