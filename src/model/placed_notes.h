/* placed_notes.h: remember what follows from a block's run-time address.
 *
 * A block's id is the same wherever a process has its file, so a table by id holds a short list for
 * each: a note for each of the addresses that the block lately ran at. A few suffice for processes
 * that take turns, and a bound keeps the memory from growing with the execs. */
#pragma once

#include <footfall/footfall.h>
#include <glib.h>

/* The first member of what is remembered. */
struct placed_note {
    struct placed_note *next;
    uint64_t placement;
};

/* Tells apart the addresses that one block can have, without a look at its instructions. */
static inline uint64_t block_placement(const ff_block *block)
{
    return block->mapping ? block->mapping->start : 0;
}

/* What to add to the addresses of an `original` that ran in that mapping. */
static inline uint64_t block_shift(const ff_block *original, const ff_mapping *mapping)
{
    return mapping ? mapping->start - original->mapping->start : 0;
}

/* NULL if there is none. */
static inline void *placed_note_find(struct placed_note *list, uint64_t placement)
{
    while (list && G_UNLIKELY(list->placement != placement))
        list = list->next;
    return list;
}

/* Returns `note`. The oldest may be dropped to make room. */
void *placed_note_add(struct placed_note **list, void *note, uint64_t placement,
                      GDestroyNotify drop);
void placed_notes_drop(struct placed_note *list, GDestroyNotify drop);
