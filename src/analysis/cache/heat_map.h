/* heat_map.h: how often each range of addresses was accessed in each stretch of time. */
#pragma once

#include "model/space/space.h"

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

/* It borrows the view, and counts only the threads that this selects. */
struct heat_counter *heat_counter_new(const struct view *view, unsigned columns);
void heat_counter_add(struct heat_counter *counter, const ff_batch *batch);
/* Gives at most `columns` by `rows` cells, which live as long as the counter. */
const struct heat_map *heat_counter_finish(struct heat_counter *counter, struct spaces *spaces,
                                           unsigned rows);
void heat_counter_free(struct heat_counter *counter);
