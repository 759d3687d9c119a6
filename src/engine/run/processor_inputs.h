/* processor_inputs.h: instructions whose results a replay could not compute again. */
#pragma once

#include "engine/translate/decode.h"

/* Whether the block's last instruction is one of those, and would fault with these registers. */
bool processor_input_is_refused(const struct thread *thread, const struct block *block);

/* Carries out rdtsc, rdrand, cpuid or their like. False for any other instruction. */
bool processor_input_emulate(struct thread *thread, const struct instruction *instruction);

/* Logs the area that the block's last instruction stored to, if that was fxsave, xsave or their
 * like. Which parts they write depends on the processor, and on when the kernel preempted. */
void processor_input_log_saved_state(struct thread *thread, const struct block *block);

/* Where an operand points, with the thread's registers as they are. */
uint64_t operand_address(const struct thread *thread, const struct operand *operand);
