/* dispatch.h: the loop that runs a thread: find a block, enter it, deal with how it left. */
#pragma once

#include "engine/cache/block.h"

/* The thread is active. */
_Noreturn void dispatch(struct thread *thread);

/* ---- emulate.c ---- */

/* Carries out the block's last instruction, which could not be copied. */
void emulate_last_instruction(struct thread *thread, const struct block *block);

/* ---- varying_log.c ---- */

/* Logs the accesses of the block's last instruction: all, or those before it faulted. */
void log_varying_accesses(struct thread *thread, const struct block *block, bool faulted);
