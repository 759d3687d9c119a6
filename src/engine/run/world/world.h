/* world.h: let one thread stop the others, and at level full let them take turns. */
#pragma once

#include "engine/base/thread.h"

/* An inactive thread touches neither the code cache nor its log. Becoming active waits until no
 * other thread has stopped this one, and at level full for the thread's turn. */
void world_activate(struct thread *thread);
void world_deactivate(struct thread *thread);
/* Passes through both if another thread is waiting for that. */
void world_yield(struct thread *thread, bool offer_turn);

/* Returns once the others are inactive: those of `scope`, or all if that is NULL. The caller is
 * active and holds no lock. */
void world_stop(struct thread *thread, const struct process *scope);
void world_resume(void);

/* Sends the other threads of the caller's process back to the dispatcher. */
void world_kick_others(struct thread *thread);
/* May run in a signal handler. */
bool world_is_kick(const siginfo_t *info);

void world_reset_after_fork(struct thread *thread);
