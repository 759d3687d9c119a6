/* cache.h: the forms of a cache simulation's result. */
#pragma once

#include "analysis/cache/cache.h"
#include "render/json.h"

extern const char *const cache_names[CACHE_NAMES];

struct cache_request {
    struct cache_shape shapes[CACHE_NAMES];
    int sort;      /* enum cache_name */
    uint64_t rows; /* 0 for the default */
};

json_t *cache_json(const struct cache_request *request, const struct cache_result *result);
void cache_write_text(struct writer *out, const struct cache_request *request,
                      const struct cache_result *result);
