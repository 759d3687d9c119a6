/* unsupported.h: stop at instructions that would not run as they do natively. */
#pragma once

#include "engine/base/thread.h"

/* Before a thread that has set the trap flag runs its next instruction. */
void unsupported_check_step(struct thread *thread);
/* After it got SIGILL, which the engine also raises for bytes that it cannot decode. */
void unsupported_check_illegal(struct thread *thread);
