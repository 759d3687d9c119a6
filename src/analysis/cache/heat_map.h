/* heat_map.h: how often each range of addresses was accessed in each stretch of time. */
#pragma once

#include "model/select.h"

/* Addresses that were not accessed take no rows. */
struct heat_row {
    uint64_t start, end;
    /* "stack", "heap", "mapped", a module's name, or "other". Neighbours with one label make a
     * band. Module names are the traced program's bytes: escape them. */
    const char *label;
};

struct heat_map {
    const ff_image *image;            /* whose addresses: the busiest program, with its forks */
    uint64_t first_position;          /* column N starts at first_position + N * column_width */
    uint64_t column_width;            /* in instructions */
    unsigned column_count, row_count; /* no rows if nothing was accessed */
    struct heat_row *rows;            /* by rising address */
    uint64_t *counts;                 /* of accesses: counts[row * column_count + column] */
    uint64_t highest;                 /* of the counts */
};

/* Gives at most `columns` by `rows` cells; 256 by 128 suits a page. The trace must have
 * FF_LEVEL_MEMORY or more. Labels live as long as the view. */
ff_status heat_map_compute(const struct view *view, unsigned columns, unsigned rows,
                           struct heat_map *map, ff_error *error);
void heat_map_clear(struct heat_map *map); /* also after a failure */
