/* stride.h: a second, denser form of a block, for the ordinary runs below level full.
 *
 * A run is ordinary if it has a few words in consecutive slots, moves the stack pointer by a
 * constant, and makes its addresses from its frame alone. The strides lie just before the block,
 * from the longest run to the shortest, and the first terms and the templates just after it. So one
 * pointer finds all that a run needs, and its cache misses overlap. */
#pragma once

#include "trace/block.h"

/* A run's frame: the values that its addresses start from. */
enum { FRAME_ZERO, FRAME_FS, FRAME_STACK, FRAME_SHIFT, FRAME_WORDS };

#define STRIDE_MAX_WORDS 8
#define STRIDE_MAX_SITES 128

/* A template is an ff_access with the site's offset for its address, and above that the place of
 * its base in the frame. */
#define TEMPLATE_BASE_SHIFT 48
#define TEMPLATE_GROUP 4 /* are read at once, even past the last */

/* What a site with an index adds to its template's address. */
struct term {
    uint16_t site, index;
    int32_t scale;
};

#define TERM_GROUP 4 /* likewise */

struct stride {
    const struct block *next; /* as in the stop */
    uint16_t first_slot;
    uint8_t frame_size; /* with its words; 0 if the run is not ordinary */
    uint8_t sites;
    int16_t stack_offset;
    uint8_t terms;
};

static inline struct stride *block_stride(const struct block *block, size_t count)
{
    return (struct stride *)block - count;
}

/* A copy of the first group. */
static inline struct term *block_first_terms(const struct block *block)
{
    return (struct term *)(block + 1);
}

static inline ff_access *block_templates(const struct block *block)
{
    return (ff_access *)(block_first_terms(block) + TERM_GROUP);
}

/* With the first terms. */
size_t templates_size(unsigned sites);
size_t terms_size(const struct site *sites, unsigned count);

/* Fills the strides, templates and terms, whose room is zeroed, from the block's other tables. */
void strides_compile(struct block *block, struct term *terms);
