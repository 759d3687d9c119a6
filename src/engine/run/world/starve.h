/* starve.h: under --chaos, keep a thread from running for a while, as a busy machine might. */
#pragma once

#include "engine/base/thread.h"

/* So that the other threads of its address space get ahead. `weight` says how promising the place
 * is, in any unit. One that comes once in a thread's life may take a span that outlasts a sleep. */
void starve_thread(struct thread *thread, unsigned weight, bool may_be_long);
/* For a process's only thread, so that other processes get ahead. */
void starve_process(struct thread *thread, bool may_be_long);

void starve_reset_after_fork(void);
