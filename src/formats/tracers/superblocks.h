/* superblocks.h: the "SB" line that Valgrind's tools print on entering a superblock.
 *
 * A trace's blocks have one entry and many exits, as superblocks do, so each run is one entry. */
#pragma once

#include "util/writer.h"

enum { SUPERBLOCK_LINE_ROOM = 4 + PUT_NUMBER_ROOM };

/* Puts nothing for a run that holds only accesses. */
static inline char *put_superblock_line(char *out, const ff_run *run)
{
    if (run->count == 0)
        return out;
    out = put_hex(put_text(out, "SB "), run->block->instructions[run->first].address, 8);
    return put_text(out, "\n");
}
