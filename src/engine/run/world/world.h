/* world.h: let one thread stop the others, and at level full let them take turns. */
#pragma once

#include "engine/base/thread.h"

/* An inactive thread touches neither the code cache nor its log. Becoming active waits until no
 * other thread has stopped this one, and at level full for the thread's turn. */
void world_activate(struct thread *thread);
void world_deactivate(struct thread *thread);
/* At the top of the dispatch loop: passes through both if the thread is stopped or its turn is
 * over. `was_called` says that it came back for a signal. */
void world_poll(struct thread *thread, bool was_called);
/* Ends its turn now, if another thread is waiting. */
void world_yield(struct thread *thread);

/* Returns once the others are inactive: those of `scope`, or all if that is NULL. The caller is
 * active and holds no lock. */
void world_stop(struct thread *thread, const struct process *scope);
void world_resume(void);

/* Stops the other threads of the caller's process, perhaps for good. Other processes that share its
 * memory lose nothing if it then ends. */
void world_hold_process(struct thread *thread);
void world_release_process(struct thread *thread);
/* Deactivates a thread that holds its process, before a call that kills the other threads. */
void world_leave(struct thread *thread);
/* Frees what a thread of another process held when it died. */
void world_forget(struct thread *gone);

/* Sends the other threads of the caller's process back to the dispatcher. */
void world_kick_others(struct thread *thread);

void world_reset_after_fork(struct thread *thread);
