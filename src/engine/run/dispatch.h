/* dispatch.h: run a thread for a while: find a block, enter it, and see how it left.
 *
 * This is the engine's one seam to the kernel. Nothing here acts on the world outside the program.
 * What needs that comes back as a request, for live.c to carry out or a replay to take from its
 * log. */
#pragma once

#include "engine/cache/block.h"
#include "engine/run/region/region.h"

/* How the thread came to its pc, so that next time it need not come through the dispatcher.
 * It starts as zeros. */
struct arrival {
    struct exit *exit;
    unsigned lookup;     /* the approach, if an indirect branch led here; else 0 */
    bool owes_step_trap; /* the program's trap flag was set for the instruction that ran */
    unsigned variant;
    uint32_t generation;
    uint64_t pc;
};

/* Whether any translator would have to stop there, to take something from outside. */
static inline bool exit_needs_kernel(const struct exit *exit)
{
    return exit->kind == EXIT_SYSCALL || exit->kind == EXIT_EMULATE ||
           exit->kind == EXIT_SAVED_STATE;
}

/* Runs the active thread until it leaves translated code, which may be at once. Returns the exit
 * whose last instruction the caller must finish, or NULL. A fault is left in the thread. */
const struct exit *dispatch(struct thread *thread, struct permit permit, struct arrival *arrival);

/* ---- emulate.c ---- */

/* Carries out the block's last instruction, which could not be copied. */
void emulate_last_instruction(struct thread *thread, const struct block *block);

/* ---- varying_log.c ---- */

/* Logs the accesses of the block's last instruction: all, or those before it faulted. */
void log_varying_accesses(struct thread *thread, const struct block *block, bool faulted);
