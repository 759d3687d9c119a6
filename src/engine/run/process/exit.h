/* exit.h: finish the logs before a thread or its process ends. */
#pragma once

#include "engine/base/thread.h"

long emulate_exit(struct thread *thread, const uint64_t *arguments);
long emulate_exit_group(struct thread *thread, const uint64_t *arguments);
_Noreturn void exit_thread_now(struct thread *thread, int status);
_Noreturn void exit_by_signal(struct thread *thread, int signal);

/* Ends the process at an instruction that the engine cannot run faithfully, with a message and a
 * whole trace up to there. `what` names the instruction. The thread is active, and holds no lock.
 */
_Noreturn void exit_unsupported(struct thread *thread, uint64_t pc, const char *what,
                                const char *why);
/* The same for the system call under way. */
_Noreturn void exit_unsupported_call(struct thread *thread, const char *name, const char *why);
