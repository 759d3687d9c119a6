/* cache_level.c: check a cache's shape, and prepare uses of lines for it in bulk. */
#include "analysis/cache/cache_level.h"

#include "util/fail.h"
#include "util/text.h"

#include <glib.h>

enum { LEAST_LINE = 16, MOST_LINE = 1 << 16, MOST_WAYS = 4096, HOST_LINE = 64 };
#define MOST_SIZE (4ULL << 30)

static bool is_power_of_two(uint64_t number)
{
    return number && !(number & (number - 1));
}

/* NULL if the shape is good. */
static const char *shape_fault(const struct cache_shape *shape)
{
    if (!is_power_of_two(shape->line) || shape->line < LEAST_LINE || shape->line > MOST_LINE)
        return "the line size must be a power of two from 16 to 65536";
    if (shape->ways == 0 || shape->ways > MOST_WAYS)
        return "the number of ways must be from 1 to 4096";
    if (shape->size > MOST_SIZE)
        return "the size must be at most 4G";
    uint64_t set_size = shape->ways * shape->line;
    if (shape->size % set_size || !is_power_of_two(shape->size / set_size))
        return "the number of sets, SIZE / (WAYS * LINE), must be a power of two";
    return NULL;
}

ff_status cache_shape_parse(const char *option, const char *text, struct cache_shape *shape,
                            ff_error *error)
{
    g_auto(GStrv) parts = g_strsplit(text, ",", 0);
    bool is_read = g_strv_length(parts) == 3 && text_to_size(g_strstrip(parts[0]), &shape->size) &&
                   text_to_number(g_strstrip(parts[1]), &shape->ways) &&
                   text_to_size(g_strstrip(parts[2]), &shape->line);
    const char *fault = is_read ? shape_fault(shape) : "expected SIZE,WAYS,LINE, as in 32768,8,64";
    return fault ? FAIL(error, FF_ERR_ARGUMENT, "--%s=%.80s: %s", option, text, fault) : FF_OK;
}

void cache_level_init(struct cache_level *level, struct cache_shape shape)
{
    uint64_t sets = shape.size / shape.ways / shape.line;
    *level = (struct cache_level){
        .set_mask = sets - 1,
        .ways = shape.ways,
        .line_bits = __builtin_ctzll(shape.line),
        .lines = g_aligned_alloc0(sets * shape.ways, sizeof(uint64_t), HOST_LINE),
        .latest = g_new0(uint64_t, sets),
    };
}

void cache_level_clear(struct cache_level *level)
{
    g_aligned_free(level->lines);
    g_free(level->latest);
}

size_t cache_level_sift_accesses(const struct cache_level *level, const ff_batch *batch,
                                 uint64_t first_origin, struct line_use *kept)
{
    const struct cache_level cache = *level; /* a copy stays in registers */
    const ff_access *accesses = batch->accesses;
    uint64_t space = cache_space_of(batch->thread->image), line_size = 1ULL << cache.line_bits;
    struct line_use *next = kept;
    for (size_t i = 0, count = batch->access_count; i < count; i++) {
        uint64_t address = accesses[i].address, line = address >> cache.line_bits | space;
        bool straddles = (address & (line_size - 1)) + accesses[i].size > line_size;
        next = cache_level_sift_one(&cache, line, first_origin + i, next);
        if (__builtin_expect(straddles, 0) && address & (line_size - 1))
            next = cache_level_sift_one(&cache, line + 1, first_origin + i, next);
    }
    return (size_t)(next - kept);
}
