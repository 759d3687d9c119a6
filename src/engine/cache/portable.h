/* portable.h: a block's translation in a form that holds no address of the process that made it.
 *
 * That is the body alone. The entries before it and the landing after it spell out an address in
 * a way whose length varies, so each process emits its own. Callers hold the cache's lock. */
#pragma once

#include "engine/cache/block.h"

#define PORTABLE_MAX_SIZE 8192

/* Below this, an address may be emitted in a short form, so the block must stay where it is. */
#define PORTABLE_LEAST_MOVING_PC (1ULL << 33)

/* The cache's free places as a body begins. */
struct body_start {
    uint8_t *data_end; /* of the block and its exits */
    uint8_t *data, *cold, *literals, *fragments;
};

/* Call after the block's first entry is emitted. */
struct body_start portable_start(uint8_t *data_end);

/* Writes the body that ends at `end`, and returns its size, or 0 if it has no such form. Equal
 * translations give equal bytes. */
size_t portable_write(const struct block *block, const struct body_start *start, const uint8_t *end,
                      uint8_t out[PORTABLE_MAX_SIZE]);

/* Makes the block at `pc`, with an entry for that approach, and sets `at` to its body's end.
 * Returns NULL, with the cache as it was, if the program's data is out of the code's reach. */
struct block *portable_read(const uint8_t *portable, uint64_t pc, unsigned approach, uint8_t **at);
