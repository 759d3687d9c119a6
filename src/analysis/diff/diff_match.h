/* diff_match.h: whether two runs' addresses are the same place, wherever memory was put. */
#pragma once

#include "model/space/areas.h"

enum { MATCH_RECENT = 4, MATCH_FRAMES = 32, MATCH_ALIGNMENTS = 13 };

/* A shift is the second run's address less the first's. Single addresses are the first run's. */
struct matcher {
    struct areas *areas[2];
    uint64_t next_changes[2];
    struct shifted_range {
        uint64_t start, size, shift;
    } recent[MATCH_RECENT];
    unsigned next_recent;
    GHashTable *learned; /* shifts of memory that lies in no area */

    uint64_t stack_pointer, stack_shift; /* the latest */
    struct stack_frame {
        uint64_t top, shift;
    } frames[MATCH_FRAMES]; /* the live ones with shifts of their own */
    unsigned frame_count;
    uint32_t alignments;                       /* bit N: a live frame rounded to 2^N */
    uint64_t alignment_tops[MATCH_ALIGNMENTS]; /* those frames */
};

void matcher_init(struct matcher *matcher, struct areas *first, struct areas *second);
void matcher_clear(struct matcher *matcher); /* frees the areas too */

void matcher_advance(struct matcher *matcher, uint64_t first_position, uint64_t second_position);

/* Both stack pointers at one point. A new shift holds until the stack rises above `top`. */
void matcher_set_stack(struct matcher *matcher, uint64_t first, uint64_t second, uint64_t top);
/* The frame below `top` may round addresses down, to 2^N for each bit N of `alignments`. */
void matcher_allow_rounding(struct matcher *matcher, uint32_t alignments, uint64_t top);

bool matcher_same_slowly(struct matcher *matcher, uint64_t first, uint64_t second);

static inline bool matcher_is_near_stack(const struct matcher *matcher, uint64_t address)
{
    const uint64_t reach = 1 << 26;
    return address - matcher->stack_pointer + reach < 2 * reach;
}

static inline bool matcher_same(struct matcher *matcher, uint64_t first, uint64_t second)
{
    uint64_t shift = second - first;
    bool is_same = (shift == matcher->stack_shift) & matcher_is_near_stack(matcher, first);
    for (unsigned i = 0; i < MATCH_RECENT; i++)
        is_same |= (shift == matcher->recent[i].shift) &
                   (first - matcher->recent[i].start < matcher->recent[i].size);
    return is_same || matcher_same_slowly(matcher, first, second);
}
