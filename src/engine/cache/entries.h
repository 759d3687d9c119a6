/* entries.h: the code that precedes a block when a plain jump is not enough.
 * Callers hold the cache's lock. */
#pragma once

#include "engine/cache/block.h"

/* Writes one that falls through to what follows. If it logs the block's id, that comes last. */
struct entry *entries_emit(uint8_t **at, struct block *block, unsigned approach);

/* Makes one apart from the block, if it has none for this approach. */
struct entry *entries_find(struct block *block, unsigned approach);

/* What follows a paired call: back to the program's stack, and out by `next` if the return is to
 * that exit's target. */
void entries_emit_landing(uint8_t **at, struct exit *next);
