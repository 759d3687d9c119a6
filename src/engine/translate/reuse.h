/* reuse.h: let the processes of one recording use each other's translations.
 *
 * A translation is offered once a second process runs its code, and is used only after a third has
 * made the very same, at another address if it is to move. That catches an address which was not
 * noted for portable.h. What else may differ among processes belongs in the key. Callers hold the
 * cache's lock. */
#pragma once

#include "engine/cache/code_map.h"
#include "engine/cache/portable.h"
#include "engine/translate/request.h"

/* All that a translation depends on, apart from the program's bytes. It has no padding. */
struct reuse_key {
    uint64_t address; /* in the original mapping */
    uint64_t pc;      /* if the translation cannot move, else 0 */
    uint32_t mapping, lookup_table;
    uint8_t variant, distance, level;
    bool is_near; /* the cache reaches it by rip */
    struct placement placement;
    bool has_chaos;
    uint8_t unused;
};

struct reuse {
    struct reuse_key key;
    const uint8_t *bytes; /* the program's, from the block's start */
    size_t size;          /* of those that a block may hold */
};

/* False if this code is not to be shared. */
bool reuse_prepare(struct reuse *reuse, const struct translate_request *request,
                   const struct code_window *window, const uint8_t *bytes, size_t size);

/* Makes the block's entry and body, or returns NULL. `lands` says whether a landing must follow. */
struct block *reuse_take(const struct reuse *reuse, const struct translate_request *request,
                         uint8_t **at, bool *lands);

void reuse_offer(const struct reuse *reuse, const struct block *block,
                 const struct body_start *start, const uint8_t *end, bool lands);
