/* space.h: the memory of the code cache. Everything in it is freed at once, by a flush.
 * Callers hold the cache's lock, except where a function says otherwise. */
#pragma once

#include "engine/cache/block.h"

#define LOOKUP_ENTRIES 65536

struct arena {
    uint8_t *start, *next, *end;
};

struct space {
    struct arena hot;  /* blocks and their entries */
    struct arena cold; /* exit stubs and literals */
    struct arena data;
    struct arena fragments;
    const uint8_t *leave, *lookup_miss;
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

/* Indexed by a target's low 16 bits. Lies below 2 GiB, so that a jump through it needs no base. */
const uint8_t **space_lookup_table(unsigned variant);

/* Declares that hot code from `start` on belongs to `block`. */
void space_add_fragment(const uint8_t *start, struct block *block);
struct block *space_block_with_id(uint32_t id, bool recording);

/* These need no lock, and may run in a signal handler. */
bool space_holds(uint64_t address);
const struct block *space_block_at(uint64_t address);

static inline uint32_t exit_number(const struct exit *exit)
{
    return (uint32_t)((const uint8_t *)exit - space.data.start);
}

static inline struct exit *exit_with_number(uint32_t number)
{
    return (struct exit *)(space.data.start + number);
}
