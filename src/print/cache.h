/* cache.h: the forms of a cache simulation's result. */
#pragma once

#include "analysis/cache/cache.h"
#include "render/json.h"

extern const char *const cache_names[CACHE_NAMES];

enum cache_grouping { CACHE_BY_FUNCTION, CACHE_BY_LINE, CACHE_BY_DATA, CACHE_BY_CODE /* both */ };

struct cache_request {
    struct cache_options options;
    int by;        /* enum cache_grouping */
    int sort;      /* as for cache_rank() */
    uint64_t rows; /* 0 for the default */
};

json_t *cache_json(const struct view *view, const struct cache_request *request,
                   const cache_simulation *simulation);
void cache_write_text(struct writer *out, const struct view *view,
                      const struct cache_request *request, const cache_simulation *simulation);

/* Heap blocks are named by their allocator and the program's own callers of it, as in
 * "malloc < grow (list.c:12) < main (list.c:40)". Free with g_free. */
char *data_row_name(const struct data_row *row);
