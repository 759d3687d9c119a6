/* native.h: machine code for the programs that run often.
 *
 * It does only what is usual. At anything else, such as an access that may be a fault or a page
 * that is not cached, it stops and leaves the rest of that program to the interpreter. */
#pragma once

#include "analysis/check/identities.h"
#include "analysis/check/program.h"

struct native {
    uint8_t *start, *next; /* NULL if no memory may be executed; then only the interpreter runs */
    uint32_t *exits_of;    /* by block id: where its part of `exits` begins */
    GArray *exits;         /* of uint32_t, by count of instructions: the offset of the code, or 0 */
};

void native_init(struct native *native, uint32_t block_limit);
void native_clear(struct native *native);

/* For a run from its block's first instruction, and its accesses. Does nothing once it is full. */
void native_compile(struct native *native, const struct program *program, const ff_run *run,
                    const ff_access *accesses);

/* Of such a run. For one that is not compiled it is `start`, which stops at once. */
static inline const uint8_t *native_code_of(const struct native *native, const ff_run *run)
{
    uint32_t exit = native->exits_of[run->block->id] + run->count;
    return native->start + g_array_index(native->exits, uint32_t, exit);
}

struct native_cursor {
    const uint8_t *const *code; /* of each run in turn; the last must stop */
    const ff_access *accesses;
};

/* Moves the cursor to the run where it stops. Returns the number, from 1, of that run's first
 * operation that is left, or 0 if it has no code. */
unsigned native_run(const struct native *native, struct native_cursor *cursor, tag *slots,
                    struct shadow *shadow, const struct identity *identities);
