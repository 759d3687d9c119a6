/* execute.h: one visit to translated code: hand it the thread's state, and take that back. */
#pragma once

#include "engine/cache/block.h"

/* A visit that may run fewer instructions than this needs VARIANT_ONE_STEP. */
static inline uint64_t execute_least_allowance(unsigned variant)
{
    return variant & VARIANT_RECORDING ? BLOCK_MAX_INSTRUCTIONS : POLL_DISTANCE;
}

/* Runs from the block on, and returns how many instructions ran: at most `allowance`. How the
 * thread left is in thread->exit, which is 0 if it did not start or has a fault to take. */
uint64_t execute(struct thread *thread, const struct block *block, uint64_t allowance);
