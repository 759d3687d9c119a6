/* cache_level.h: one set-associative cache that evicts the least recently used line. */
#pragma once

#include <footfall/footfall.h>

struct cache_shape {
    uint64_t size, ways, line; /* sizes are in bytes */
};

#define CACHE_DEFAULT_L1 ((struct cache_shape){32 << 10, 8, 64})
#define CACHE_DEFAULT_LL ((struct cache_shape){8 << 20, 16, 64})

/* Reads cachegrind's "SIZE,WAYS,LINE". `option` names it in the message. */
ff_status cache_shape_parse(const char *option, const char *text, struct cache_shape *shape,
                            ff_error *error);

/* A use of one line. An access that straddles two lines makes two, with one origin. */
struct line_use {
    uint64_t line;
    uint64_t origin; /* the caller's */
};

struct line_miss {
    uint64_t line, origin;
    uint64_t victim; /* the line that made room, or 0 if the set had room */
};

struct cache_level {
    uint64_t set_mask;
    unsigned ways, line_bits;
    uint64_t *lines;  /* `ways` for each set, latest first */
    uint64_t *latest; /* for each set; see cache_level_sift_one() */
};

void cache_level_init(struct cache_level *level, struct cache_shape shape);
void cache_level_clear(struct cache_level *level);

/* Or this into a line number, so that equal addresses of two processes are different lines. */
static inline uint64_t cache_space_of(const ff_image *image)
{
    while (image->origin == FF_IMAGE_VFORK && image->parent)
        image = image->parent;
    return (uint64_t)(image->index + 1) << 44;
}

/* Makes the uses in order, copies those that missed to `missed`, which needs room for `count`, and
 * returns their number. */
size_t cache_level_use(const struct cache_level *level, const struct line_use *uses, size_t count,
                       struct line_miss *missed);

/* Most uses are of their set's latest line. They hit and change nothing. Sifting drops them
 * without a branch; the rest must then go to cache_level_use(). Returns where the next use is to be
 * kept. */
static inline struct line_use *cache_level_sift_one(const struct cache_level *level, uint64_t line,
                                                    uint64_t origin, struct line_use *kept)
{
    uint64_t *latest = &level->latest[line & level->set_mask];
    bool is_new = *latest != line;
    *latest = line;
    *kept = (struct line_use){line, origin};
    return kept + is_new;
}

/* The same for a batch's accesses, into room for two uses each. As in cachegrind, an access counts
 * as no longer than a line. An origin is the access's index plus `first_origin`. */
size_t cache_level_sift_accesses(const struct cache_level *level, const ff_batch *batch,
                                 uint64_t first_origin, struct line_use *kept);
