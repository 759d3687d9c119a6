/* native.h: let a process that gets a tracer leave the engine and run on natively.
 *
 * A tracer reads registers, plants breakpoints and sees every signal and system call. Under the
 * engine they would all be the engine's. */
#pragma once

#include "engine/base/thread.h"

/* Each thread calls this at the top of its loop, once `process->departure.is_wanted`. */
_Noreturn void native_depart(struct thread *thread);
