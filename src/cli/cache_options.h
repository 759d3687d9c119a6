/* cache_options.h: the options that give caches their shapes. */
#pragma once

#include "analysis/cache/cache.h"
#include "cli/cli.h"

#define OPTION_SHAPE(name, texts, help)                                                            \
    {                                                                                              \
#name, 0, OPTION_TEXT, &(texts)[CACHE_##name], "SIZE,WAYS,LINE", help                      \
    }

/* `texts` is an array by enum cache_name, which starts as NULLs. */
#define OPTIONS_CACHE_SHAPES(texts)                                                                \
    OPTION_SHAPE(I1, texts, "Instruction cache (32k,8,64)"),                                       \
        OPTION_SHAPE(D1, texts, "Data cache (32k,8,64)"),                                          \
        OPTION_SHAPE(L2, texts, "A cache between those and LL"),                                   \
        OPTION_SHAPE(LL, texts, "Last-level cache (8M,16,64)")

/* Sets the shapes whose options were given. */
ff_status cli_read_cache_shapes(const char *const texts[CACHE_NAMES],
                                struct cache_shape shapes[CACHE_NAMES], ff_error *error);
