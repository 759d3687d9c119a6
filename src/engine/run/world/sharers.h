/* sharers.h: other processes in this address space, such as a vfork child and its parent.
 *
 * They share the engine's state, but one can be killed at any moment while the others live on. */
#pragma once

#include "engine/base/thread.h"

/* Called by a new process that shares its parent's memory. */
void sharers_join(void);
bool sharers_may_exist(void);

/* Whether a thread of another process than the caller's has died, or left by an exec. */
bool sharer_is_gone(const struct thread *thread);
/* Whether one was killed in its turn, so that its last instructions are in no log. */
bool sharer_died_active(void);
/* Makes a thread that is gone inactive. */
void sharer_bury(struct thread *thread);
