/* cache.h: find, link and drop blocks. All of a process's threads share them.
 * Callers hold `cache_lock`, except where a function says otherwise. */
#pragma once

#include "engine/base/support.h"
#include "engine/cache/block.h"

/* Also guards the memory map and the translator. */
extern struct lock cache_lock;

/* Needs no lock. */
struct block *cache_find(uint64_t pc, unsigned variant, struct placement placement);
void cache_add(struct block *block);

void cache_link(struct exit *exit, struct block *to);
void cache_offer_to_lookups(struct block *block, unsigned approach);

/* A thread that is inside a dropped block finishes it. */
void cache_drop(struct block *block);
void cache_drop_range(uint64_t start, uint64_t end);

/* No other thread may be active. */
void cache_flush(void);

/* After a fork both sides have the same unlinked exits, and only the parent may declare them. */
void cache_disown(void);
