/* placement.h: give a block the addresses that it had in one process.
 *
 * The file holds a file's code once, as it lay in the first mapping of it, the original. A process
 * that has a repeat of that mapping runs the same blocks, moved. The decoder walks the stored
 * blocks, and a batch's runs are then pointed at small copies that have the moved addresses. */
#pragma once

#include "trace/block.h"

/* Where one address space has the code of an original. An array of these is indexed by
 * `place` of a mapping or block; the first entry stands for all code that never moves. */
struct placement {
    struct mapping *mapping; /* NULL if the blocks lie as they are stored */
    uint64_t shift;
};

/* Fills `trace->place_count` entries. Returns whether anything has moved. */
bool placements_find(const ff_trace *trace, const ff_image *image, struct placement *placements);

/* A cursor's own copies, for a trace whose blocks are shared. Each moves on when it is needed
 * elsewhere. */
struct moving_blocks {
    struct moving_blocks *next_idle;
    ff_block *by_id[];
};

/* For the next cursor to use. Accepts NULL. */
void moving_blocks_return(ff_trace *trace, struct moving_blocks *moving);

/* The runs come with stored blocks. `moving` is NULL until it is first needed. */
ff_status place_runs(ff_trace *trace, const struct placement *placements,
                     struct moving_blocks **moving, ff_run *runs, size_t count, ff_error *error);

/* Gives each block an id of its own in each repeat, unless blocks are shared. */
ff_status placements_number_blocks(ff_trace *trace, ff_error *error);
