/* ptrace.h: get a process out of the engine before a tracer attaches to it. */
#pragma once

#include "engine/base/thread.h"

long emulate_ptrace(struct thread *thread, const uint64_t *arguments);
