/* space.h: the memory of the code cache. Everything in it is freed at once, by a flush.
 * Callers hold the cache's lock, except where a function says otherwise. */
#pragma once

#include "engine/cache/block.h"

#define LOOKUP_ENTRIES 65536

struct arena {
    uint8_t *start, *next, *end;
};

#define HASH_BITS 17
#define PAGE_BUCKETS 16384

/* Where cache.c finds blocks. */
struct block_index {
    struct block *by_hash[1 << HASH_BITS], *by_page[PAGE_BUCKETS];
    struct entry *by_lookup[LOOKUP_ENTRIES]; /* of all tables, newest first */
};

struct space {
    struct block_index *index;
    struct arena hot;    /* blocks and their entries */
    struct arena cold;   /* exit stubs and literals */
    uint8_t *cold_limit; /* literals grow down from here */
    struct arena data;
    struct arena fragments;
    uint32_t generation; /* of flushes */
};

extern struct space space;

/* Puts the code just below `near`, or where the kernel likes if that is 0. */
void space_create(uint64_t near);
bool space_has_room(void);
void space_flush(void);

void *space_allocate(size_t size);
/* A constant that translated code can reach from rip. */
const uint8_t *space_literal(uint64_t value);

/* Indexed by a target's low 16 bits. Lies below 2 GiB, so that a jump through it needs no base.
 * Paired calls have one of their own. A new table leads to `miss` throughout. */
const uint8_t **space_lookup_table(unsigned variant, bool for_calls, const uint8_t *miss);

/* Hot code from `start` on, up to the next fragment. */
struct fragment {
    uint32_t start;   /* from that of the arena */
    uint32_t block;   /* its number, or 0 in the shared routines */
    uint8_t progress; /* the register that holds it */
};

void space_add_fragment(const uint8_t *start, const struct block *block, enum reg progress);

/* These need no lock, and may run in a signal handler. */
const struct fragment *space_fragment_at(uint64_t address);
const struct block *space_block_at(uint64_t address);

/* Translated code names blocks and exits by where they lie. */
static inline uint32_t space_number(const void *data)
{
    return (uint32_t)((const uint8_t *)data - space.data.start);
}

static inline void *space_with_number(uint32_t number)
{
    return space.data.start + number;
}
