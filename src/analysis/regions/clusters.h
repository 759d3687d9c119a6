/* clusters.h: group points that lie near each other, by k-means. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum { POINT_DIMENSIONS = 32 };

struct point {
    float at[POINT_DIMENSIONS];
};

struct cluster {
    size_t size;
    size_t middle; /* the index of the point nearest to its centre */
};

/* A new array of 1 to `most` struct cluster, whose sizes add up to `count`, which is not 0. It has
 * fewer if those leave the points within about `near` of a centre. The same seed gives the same. */
GArray *clusters_find(const struct point *points, size_t count, size_t most, float near,
                      uint32_t seed);
