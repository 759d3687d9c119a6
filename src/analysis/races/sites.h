/* sites.h: the instructions that make accesses, and what their code and their source say of them.
 *
 * Each question is answered once, and only if it is asked. Sites last from one walk to the next. */
#pragma once

#include "model/select.h"

struct site {
    const ff_block *block; /* an `original` */
    uint8_t index;
    bool is_decoded, is_described;

    /* From site_decoded(). */
    bool is_locked;
    bool is_fence;  /* a locked instruction that changes nothing, on the top of the stack */
    bool is_blind;  /* a locked instruction whose result nothing looks at, as of a counter */
    bool is_vector; /* its operand is, though under a mask each lane is an access of its own */
    bool polls;     /* a conditional branch soon follows, with nothing stored before it */

    /* From site_described(). */
    bool has_lines;
    bool is_atomic; /* if it stores; the detector may learn that too */
    uint64_t place; /* alike for the instructions of one source line */
};

struct sites {
    /* All of it is private. */
    ff_symbolizer *symbols;
    GPtrArray *by_block;    /* by id, for this walk: an array of pointers to sites */
    GHashTable *by_address; /* a set of struct site; it owns them */
    GHashTable *sources;    /* by path: its lines */
};

struct sites *sites_new(const struct view *view);
void sites_free(struct sites *sites);
/* Call before each walk. */
void sites_forget_blocks(struct sites *sites);

struct site *sites_look_up(struct sites *sites, const ff_block *block, unsigned index);

static inline struct site *sites_at(struct sites *sites, const ff_block *block, unsigned index)
{
    struct site **known =
        block->id < sites->by_block->len ? sites->by_block->pdata[block->id] : NULL;
    return G_LIKELY(known && known[index]) ? known[index] : sites_look_up(sites, block, index);
}

void site_decode(struct site *site);

static inline struct site *site_decoded(struct site *site)
{
    if (G_UNLIKELY(!site->is_decoded))
        site_decode(site);
    return site;
}

struct site *site_described(struct sites *sites, struct site *site);
