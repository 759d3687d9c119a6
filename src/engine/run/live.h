/* live.h: run a thread against the real kernel: its turns, signals and system calls. */
#pragma once

#include "engine/base/thread.h"

/* The thread is active. */
_Noreturn void live_run(struct thread *thread);
