/* function.h: follow whether the function that --function names is on a thread's stack.
 *
 * abi/stack_switch.h has the rule. Without --function, none of these does anything. */
#pragma once

#include "engine/cache/block.h"

/* Before the thread runs from its pc. Returns the variant bits that it must run with. */
unsigned function_before_run(struct thread *thread);
/* After it has run `instructions` from `block` on, and its pc is settled. */
void function_after_run(struct thread *thread, const struct block *block, uint64_t instructions);

/* Before the stack pointer is set to the handler's, and after it has been set back from that. */
void function_enter_handler(struct thread *thread, uint64_t handler_stack_pointer);
void function_leave_handler(struct thread *thread);
