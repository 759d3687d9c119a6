/* cache.h: run a trace through I1, D1 and LL caches, counting as cachegrind does. */
#pragma once

#include "analysis/cache/miss_curve.h"

enum cache_name { CACHE_I1, CACHE_D1, CACHE_LL, CACHE_NAMES };

/* A modify is a read: its write cannot miss. */
enum cache_traffic { CACHE_FETCH, CACHE_READ, CACHE_WRITE, CACHE_TRAFFIC_KINDS };

struct cache_counts {
    struct traffic_counts {
        uint64_t accesses, first_misses, last_misses;
    } of[CACHE_TRAFFIC_KINDS];
};

uint64_t cache_accesses(const struct cache_counts *counts, enum cache_name cache);
uint64_t cache_misses(const struct cache_counts *counts, enum cache_name cache);

struct cache_row {
    const ff_function *function;
    ff_source_line source; /* {NULL, 0} in a function's row */
    struct cache_counts counts;
};

struct cache_result {
    struct cache_counts total;
    GPtrArray *functions, *lines; /* of struct cache_row; code of no known line is not in `lines` */
    struct miss_curve curve;      /* from D1 up */
};

/* On success, free the result with cache_result_clear(). */
ff_status cache_simulate(const struct view *view, const struct cache_shape shapes[CACHE_NAMES],
                         struct cache_result *result, ff_error *error);
/* Puts the rows with most misses in `cache` first. */
void cache_result_sort(struct cache_result *result, enum cache_name cache);
void cache_result_clear(struct cache_result *result);

/* For cache.c, to fill a result in. */
struct cache_rows;
struct cache_rows *cache_rows_new(ff_symbolizer *symbols);
void cache_rows_add(struct cache_rows *rows, const ff_mapping *mapping, uint64_t address,
                    const struct cache_counts *counts);
void cache_rows_finish(struct cache_rows *rows, struct cache_result *result); /* frees `rows` */
