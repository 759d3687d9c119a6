/* last_writes.h: log what the kernel writes as a thread ends, which is after its last event. */
#pragma once

#include "engine/base/thread.h"

/* The robust mutexes that it holds are marked as abandoned. `thread` need not be the caller. */
void last_writes_log_mutexes(struct thread *thread);

/* Those, and the word that tells others of the caller's end. */
void last_writes_log_all(struct thread *thread);
