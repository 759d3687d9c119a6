/* stacks.h: the stacks that threads have left, any of which a far transfer may go back to. */
#pragma once

#include "engine/base/thread.h"

#define STACK_TOO_FAR UINT64_MAX

/* How far a stack pointer is from where the stack was left, or STACK_TOO_FAR if the stack has no
 * frame there. */
uint64_t stack_distance(const struct stack_state *stack, uint64_t stack_pointer);
/* Whether it lies on the stack proper, and not in the memory of the stack's detour. */
bool stack_is_back_from_detour(const struct stack_state *stack, uint64_t stack_pointer);

void stacks_keep(const struct stack_state *stack);

/* Takes out the kept stack that is nearest to the stack pointer, if that is nearer than `within`.
 */
bool stacks_take(uint64_t stack_pointer, uint64_t within, struct stack_state *stack);
