/* interrupt.h: get a thread out of translated code. All of this runs in the signal handler. */
#pragma once

#include "engine/cache/block.h"

#include <sys/ucontext.h>

/* Where a signal's context has each register. */
extern const uint8_t context_slot[16];

/* Makes the thread leave soon, between two instructions. False if it is not in a block. */
bool interrupt_soon(struct thread *thread, greg_t *context);

/* Deals with a page fault that translated code meets by design. False if this is none. */
bool interrupt_at_guard(struct thread *thread, greg_t *context, const void *address);

/* Makes it leave at once, as it was before the instruction that faulted. */
void interrupt_at_fault(struct thread *thread, greg_t *context, const struct block *block);

/* Whether the host instruction at `pc` is one of the program's, and not logging. */
bool interrupt_is_in_own_code(const struct block *block, greg_t pc);

/* Whether interrupt_at_fault would be right at `pc`, though nothing faulted there. */
bool interrupt_can_undo(const struct block *block, greg_t pc);
