/* cache_level.h: one set-associative cache that evicts the least recently used line.
 *
 * Lines stay where they were put, and each has the time of its latest use. A table of hints says
 * where a line was last found, so nearly every hit takes two loads and a store, and no search. */
#pragma once

#include "analysis/cache/cache_shape.h"
#include "model/space/image.h"

/* A line is an address divided by the line size, with its address space above it. It is never 0. */
enum { CACHE_SPACE_SHIFT = 44 };

static inline uint64_t cache_space_of(const ff_image *image)
{
    return (uint64_t)(image_space(image)->index + 1) << CACHE_SPACE_SHIFT;
}

static inline uint64_t cache_set_of(uint64_t line, uint64_t sets)
{
    return sets & (sets - 1) ? (line & ((1ULL << CACHE_SPACE_SHIFT) - 1)) % sets
                             : line & (sets - 1);
}

struct cache_level {
    uint64_t *lines, *times; /* `ways` for each set; 0 in an empty way */
    uint32_t *hints;         /* places in those, by a hash of the line; any may be stale */
    uint64_t hint_mask, sets, now;
    unsigned ways, line_bits;
};

/* Leaves `lines` NULL if the shape's size is 0. */
void cache_level_init(struct cache_level *level, struct cache_shape shape);
void cache_level_clear(struct cache_level *level);

/* Uses each line of `from` in `level`, the least recent first, and empties `from`. */
void cache_level_take_over(struct cache_level *level, struct cache_level *from);

/* A use returns this, or else the line that made room, which is 0 if the set had room. */
#define CACHE_HIT UINT64_MAX

static inline uint32_t *cache_level_hint(const struct cache_level *level, uint64_t line)
{
    return &level->hints[(line ^ line >> 13) & level->hint_mask];
}

/* A use in two steps, for loops that keep a copy of the level in registers. The second is for when
 * the first returns false. */
static inline bool cache_level_hits_at_once(const struct cache_level *level, uint64_t line,
                                            uint64_t time)
{
    uint32_t place = *cache_level_hint(level, line);
    if (G_UNLIKELY(level->lines[place] != line))
        return false;
    level->times[place] = time;
    return true;
}

uint64_t cache_level_search(const struct cache_level *level, uint64_t line, uint64_t time);

static inline uint64_t cache_level_use(struct cache_level *level, uint64_t line)
{
    return cache_level_hits_at_once(level, line, ++level->now)
               ? CACHE_HIT
               : cache_level_search(level, line, level->now);
}
