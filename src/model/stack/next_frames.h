/* next_frames.h: the stack of an instruction that faulted, and so has no position of its own. */
#pragma once

#include "symbols/symbolizer.h"

#include <footfall/stacks.h>

/* A new array of ff_frame for the instruction at `address`. `stack` is that of the one before it,
 * whose kind is `last`. */
GArray *frames_of_next(ff_symbolizer *symbols, const ff_stack *stack, ff_instruction_kind last,
                       const ff_mapping *mapping, uint64_t address);
