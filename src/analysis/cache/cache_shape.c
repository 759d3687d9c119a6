#include "analysis/cache/cache_shape.h"

#include "util/fail.h"
#include "util/text.h"

#include <glib.h>
#include <inttypes.h>

enum { LEAST_LINE = 16, MOST_WAYS = 4096 };

/* What differs between the notations of a cache and of a TLB. */
struct notation {
    bool counts_lines; /* the first number, which otherwise counts bytes */
    uint64_t most_line, most_first;
    const char *form, *bad_line, *too_large, *bad_sets;
};

static const struct notation cache_notation = {
    .most_line = 1 << 16,
    .most_first = 4ULL << 30,
    .form = "SIZE,WAYS,LINE, as in 32768,8,64",
    .bad_line = "the line size must be a power of two from 16 to 65536",
    .too_large = "the size must be at most 4G",
    .bad_sets = "SIZE / (WAYS * LINE) must be a whole number of sets",
};

static const struct notation tlb_notation = {
    .counts_lines = true,
    .most_line = 1 << 30,
    .most_first = 1 << 20,
    .form = "ENTRIES,WAYS,PAGE, as in 64,4,4096",
    .bad_line = "the page size must be a power of two from 16 to 1G",
    .too_large = "there can be at most 1048576 entries",
    .bad_sets = "ENTRIES / WAYS must be a whole number of sets",
};

static uint64_t nearest_power_of_two(uint64_t number)
{
    uint64_t below = 1ULL << (63 - __builtin_clzll(number));
    return number - below < below / 2 ? below : 2 * below;
}

static struct cache_shape nearest_shape(const struct notation *notation, struct cache_shape typed)
{
    uint64_t line = nearest_power_of_two(CLAMP(typed.line, LEAST_LINE, notation->most_line));
    uint64_t ways = CLAMP(typed.ways, 1, MOST_WAYS);
    uint64_t set_size = notation->counts_lines ? ways : ways * line;
    uint64_t sets = (MIN(typed.size, notation->most_first) + set_size / 2) / set_size;
    return (struct cache_shape){CLAMP(sets, 1, notation->most_first / set_size) * set_size, ways,
                                line};
}

static ff_status parse(const struct notation *notation, const char *option, const char *text,
                       struct cache_shape *shape, ff_error *error)
{
    struct cache_shape typed;
    g_auto(GStrv) parts = g_strsplit(text, ",", 0);
    if (g_strv_length(parts) != 3 || !text_to_size(g_strstrip(parts[0]), &typed.size) ||
        !text_to_number(g_strstrip(parts[1]), &typed.ways) ||
        !text_to_size(g_strstrip(parts[2]), &typed.line))
        return FAIL(error, FF_ERR_ARGUMENT, "--%s=%.80s: expected %s", option, text,
                    notation->form);

    *shape = nearest_shape(notation, typed);
    const char *fault = shape->line != typed.line           ? notation->bad_line
                        : shape->ways != typed.ways         ? "there must be 1 to 4096 ways"
                        : typed.size > notation->most_first ? notation->too_large
                        : shape->size != typed.size         ? notation->bad_sets
                                                            : NULL;
    if (fault)
        return FAIL(error, FF_ERR_ARGUMENT,
                    "--%s=%.80s: %s; the nearest that can exist is --%s=%" PRIu64 ",%" PRIu64
                    ",%" PRIu64,
                    option, text, fault, option, shape->size, shape->ways, shape->line);
    shape->size *= notation->counts_lines ? shape->line : 1;
    return FF_OK;
}

ff_status cache_shape_parse(const char *option, const char *text, struct cache_shape *shape,
                            ff_error *error)
{
    return parse(&cache_notation, option, text, shape, error);
}

ff_status tlb_shape_parse(const char *option, const char *text, struct cache_shape *shape,
                          ff_error *error)
{
    return parse(&tlb_notation, option, text, shape, error);
}
