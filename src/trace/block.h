/* block.h: a block's description, compiled into tables that a run walks without deciding. */
#pragma once

#include "trace/bytes.h"
#include "trace/trace.h"

/* In a compiled block, offsets hold the stored addresses, and this value how far it has moved. */
#define VALUE_SHIFT VALUE_ADDRESS

/* The formula's low bits, extended to 64 and shifted right. */
struct derivation {
    struct formula formula;
    uint64_t mask, sign; /* of those bits; `sign` is 0 for zero extension */
    unsigned shift;
};

struct site {
    struct formula address;
    struct {
        uint32_t size;
        uint16_t instruction, kind;
    } fixed; /* ff_access's tail */
};

/* What a site needs only off the fast path. */
struct site_detail {
    uint8_t step; /* STEP_ACCESS, STEP_REPEAT, STEP_LANES or STEP_PACKED_LANES */
    uint8_t first_lane, lanes;
    uint16_t control; /* the value with the distance or the lane mask */
    uint16_t loaded, stored;
};

struct assignment {
    uint16_t to, from;
};

/* How much of each table the first N instructions use, and what follows them. */
struct stop {
    const struct block *next; /* filled in, atomically, when first followed */
    uint16_t words, derivations, sites, assignments;
    uint16_t stack_value;
    bool varies; /* the number of accesses depends on values */
    int32_t stack_offset;
};

struct block {
    ff_block public;
    uint32_t place;    /* of its mapping: see placement.h */
    uint64_t calls[2]; /* bit N is set if a run of N instructions ends in a call */
    const uint16_t *slots;
    const struct site *sites;
    const struct derivation *derivations;
    const struct assignment *assignments;
    const struct site_detail *details;
    const struct term *terms; /* see stride.h */
    struct stop *stops;       /* for 0 to public.count instructions */
};

/* Needs the trace's lock. Returns FF_ERR_CORRUPT or FF_ERR_NOMEM, without a message. */
ff_status block_compile(ff_trace *trace, uint32_t id, struct parser description,
                        struct block **block);

/* Makes the descriptions of a RECORD_CODE ready. Needs the lock once the trace is open. */
ff_status block_load_code(ff_trace *trace, struct list *code, ff_error *error);
/* NULL if the block, which is in that loaded record, names no mapping. */
struct mapping *block_stored_mapping(const ff_trace *trace, const struct list *code, uint32_t id);

ff_status block_load(ff_trace *trace, uint32_t id, const struct block **block, ff_error *error);

/* The block that `from` is linked to after `count` instructions. */
ff_status block_follow(ff_trace *trace, const struct block *from, unsigned count,
                       const struct block **block, ff_error *error);

ff_status block_load_links(ff_trace *trace, ff_error *error);
/* Those of one RECORD_LINKS. `first_links` is by block. Needs the lock. */
ff_status block_add_links(ff_trace *trace, const struct list *list, uint32_t *first_links,
                          ff_error *error);
