/* cache_rows.h: the cache counts of instructions, added up by function or by source line. */
#pragma once

#include "analysis/cache/cache.h"

struct cache_row {
    const ff_function *function;
    ff_source_line source; /* {NULL, 0} in a function's row */
    struct cache_counts counts;
};

/* A new array of struct cache_row, of all parts, by falling cache_rank().
 * Code of no known line has no row by line. */
GPtrArray *cache_rows(const struct view *view, const cache_simulation *simulation, bool by_line,
                      enum cache_name cache);
void cache_rows_sort(GPtrArray *rows, enum cache_name cache); /* into that order */
