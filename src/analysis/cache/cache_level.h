/* cache_level.h: one set-associative cache that evicts the least recently used line. */
#pragma once

#include "analysis/cache/cache_shape.h"
#include "model/image.h"

/* A line is an address divided by the line size, with its address space above it. It is never 0. */
enum { CACHE_SPACE_SHIFT = 44 };

static inline uint64_t cache_space_of(const ff_image *image)
{
    return (uint64_t)(image_space(image)->index + 1) << CACHE_SPACE_SHIFT;
}

static inline uint64_t cache_set_of(uint64_t line, uint64_t sets)
{
    return G_UNLIKELY(sets & (sets - 1)) ? (line & ((1ULL << CACHE_SPACE_SHIFT) - 1)) % sets
                                         : line & (sets - 1);
}

struct cache_level {
    uint64_t *lines;  /* `ways` for each set, the latest first; 0 in an empty way */
    uint64_t *latest; /* for cache_level_use_all() */
    uint64_t sets;
    unsigned ways, line_bits;
};

/* Leaves `lines` NULL if the shape's size is 0. */
void cache_level_init(struct cache_level *level, struct cache_shape shape);
void cache_level_clear(struct cache_level *level);

/* Moves a line to the front of its set. Returns what that pushes out: the line itself after a hit,
 * and 0 if the set had room. */
static inline uint64_t cache_set_use(uint64_t *set, unsigned ways, uint64_t line)
{
    uint64_t moved = line;
    for (unsigned way = 0; way < ways; way++) {
        uint64_t held = set[way];
        set[way] = moved;
        if ((moved = held) == line)
            break;
    }
    return moved;
}

static inline uint64_t *cache_level_set(const struct cache_level *level, uint64_t line)
{
    return level->lines + cache_set_of(line, level->sets) * level->ways;
}

static inline uint64_t cache_level_use(const struct cache_level *level, uint64_t line)
{
    return cache_set_use(cache_level_set(level, line), level->ways, line);
}

struct line_miss {
    size_t index;
    uint64_t victim;
};

enum { CACHE_LINES_PADDING = 8 };

/* The faster way, which must not be mixed with that one. Uses the lines in order, notes the misses
 * in `missed`, which has room for `count`, and returns their number. It may overwrite
 * CACHE_LINES_PADDING elements after the lines. */
size_t cache_level_use_all(const struct cache_level *level, uint64_t *lines, size_t count,
                           struct line_miss *missed);

/* Uses each line of `from` in `level`, the least recent first, and empties `from`. */
void cache_level_take_over(const struct cache_level *level, const struct cache_level *from);
