/* pass_on.h: give a thread's system call to the kernel, where it may block. */
#pragma once

#include "engine/base/thread.h"

typedef long kernel_entry(long number, const uint64_t arguments[6]);

/* The thread is inactive meanwhile. Signals that the engine never blocks for itself, but that the
 * program blocks or ignores, do not interrupt the call. */
long pass_on_through(struct thread *thread, kernel_entry *enter, long number,
                     const uint64_t *arguments);
/* By the `syscall` instruction. */
long pass_on_as(struct thread *thread, long number, const uint64_t *arguments);
/* The call's number is in the thread's rax. */
long pass_on(struct thread *thread, const uint64_t *arguments);

/* Whether it was sent to one thread and not to the process, as far as can be told. */
bool signal_is_for_thread(const siginfo_t *info);
/* Queues a signal that the engine took in the kernel again. May run in a signal handler. */
void signal_give_back(const struct thread *thread, const siginfo_t *info);
/* The same for each of `set` that the thread holds. They must be blocked in the kernel. */
void signals_give_back_held(struct thread *thread, uint64_t set);

/* No other thread runs during the call. If it blocks, the next in line interrupts it, and has a
 * turn before it is tried again. */
long pass_on_in_turn(struct thread *thread, long number, const uint64_t *arguments);
