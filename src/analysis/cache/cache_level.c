#include "analysis/cache/cache_level.h"

#include <stdlib.h>

/* Two lines that take turns at one hint are searched for each time, so a small cache gets many. */
enum { LEAST_HINTS = 1 << 14, HOST_LINE = 64 };

void cache_level_init(struct cache_level *level, struct cache_shape shape)
{
    *level = (struct cache_level){0};
    if (!shape.size)
        return;
    uint64_t count = shape.size / shape.line;
    uint64_t hints = MAX(LEAST_HINTS, 1ULL << g_bit_storage(count));
    *level = (struct cache_level){
        .lines = g_aligned_alloc0(count, sizeof(uint64_t), HOST_LINE),
        .times = g_aligned_alloc0(count, sizeof(uint64_t), HOST_LINE),
        .hints = g_new0(uint32_t, hints),
        .hint_mask = hints - 1,
        .sets = count / shape.ways,
        .ways = shape.ways,
        .line_bits = __builtin_ctzll(shape.line),
    };
}

void cache_level_clear(struct cache_level *level)
{
    g_aligned_free(level->lines);
    g_aligned_free(level->times);
    g_free(level->hints);
}

/* The way that has the line counts as the oldest of all, so one loop without a branch finds either
 * it or the victim. */
uint64_t cache_level_search(const struct cache_level *level, uint64_t line, uint64_t time)
{
    uint64_t first = cache_set_of(line, level->sets) * level->ways, place = first;
    int64_t oldest = INT64_MAX;
    for (uint64_t way = first, end = first + level->ways; way < end; way++) {
        int64_t used = (int64_t)level->times[way] | -(int64_t)(level->lines[way] == line);
        place = used < oldest ? way : place;
        oldest = MIN(used, oldest);
    }
    uint64_t held = level->lines[place];
    level->lines[place] = line;
    level->times[place] = time;
    *cache_level_hint(level, line) = (uint32_t)place;
    return held == line ? CACHE_HIT : held;
}

struct timed_line {
    uint64_t time, line;
};

static int compare_times(const void *left, const void *right)
{
    const struct timed_line *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

void cache_level_take_over(struct cache_level *level, struct cache_level *from)
{
    size_t room = from->sets * from->ways, count = 0;
    g_autofree struct timed_line *held = g_new(struct timed_line, room + 1);
    for (size_t i = 0; i < room; i++) {
        if (from->lines[i])
            held[count++] = (struct timed_line){from->times[i], from->lines[i]};
        from->lines[i] = from->times[i] = 0;
    }
    qsort(held, count, sizeof *held, compare_times);
    for (size_t i = 0; i < count; i++)
        cache_level_use(level, held[i].line);
}
