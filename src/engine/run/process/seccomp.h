/* seccomp.h: install the program's seccomp filters in the engine.
 *
 * In the kernel they would judge the engine's own calls, miss those that it emulates, and see its
 * address for all. */
#pragma once

#include "engine/base/thread.h"

long emulate_seccomp(struct thread *thread, const uint64_t *arguments);

/* Gives them to the kernel after all, for a thread that is about to leave the engine. */
void seccomp_install_natively(struct thread *thread);
