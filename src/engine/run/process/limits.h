/* limits.h: keep the engine's memory from counting against the limits that a program sets.
 *
 * The kernel gets RLIMIT_AS and RLIMIT_DATA with an allowance added, which the program never sees.
 */
#pragma once

#include "engine/base/thread.h"

long emulate_getrlimit(struct thread *thread, const uint64_t *arguments);
long emulate_setrlimit(struct thread *thread, const uint64_t *arguments);
long emulate_prlimit(struct thread *thread, const uint64_t *arguments);
