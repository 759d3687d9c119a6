/* identities.h: the blocks that one address space's pointers may belong to.
 *
 * A freed block keeps its identity for as long as any register or word is tagged with it. */
#pragma once

#include "analysis/check/shadow.h"
#include "model/heap/heap.h"

struct identity {
    uint64_t start, end;      /* `end` is 0 once it is freed, so that no access fits */
    struct heap_block *freed; /* as it ended; else NULL */
    /* The program took the distance between this block and other memory. So a pointer with this
     * tag may be meant for that memory: `p + (q - p)`. */
    bool is_origin_of_distance;
    /* It did so after the free, to a block in the same place, as when it moves pointers over. */
    bool may_be_rebased;
};

struct identities {
    struct identity *all; /* by tag */
    tag count, capacity;
    GArray *unused;   /* of tag */
    GHashTable *live; /* tags, by address */
};

void identities_init(struct identities *identities);
void identities_copy(struct identities *copy, const struct identities *identities);
void identities_clear(struct identities *identities);

static inline bool identities_are_full(const struct identities *identities)
{
    return identities->count == identities->capacity && !identities->unused->len;
}

/* Drops the freed ones that are not held. Leaves room for at least `room` more. */
void identities_collect(struct identities *identities, const bool *is_held, size_t room);

/* Makes a block live under `kept`, the tag that it had, or if that is 0 under a new one. */
tag identities_begin(struct identities *identities, const struct heap_block *block, tag kept);
tag identities_end(struct identities *identities, const struct heap_block *block);
/* Of a block that is no longer followed: its pointers are then judged by their addresses. */
void identities_drop(struct identities *identities, const struct heap_block *block);
/* One pointer was subtracted from another. Either tag may be 0. */
void identities_note_distance(const struct identities *identities, tag first, tag second);
/* Of the live block that starts there, or 0. */
tag identities_find(const struct identities *identities, uint64_t address);
