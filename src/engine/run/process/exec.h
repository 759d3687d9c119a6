/* exec.h: exec the engine in the program's place, or the program if it cannot be followed. */
#pragma once

#include "engine/base/thread.h"

long emulate_execve(struct thread *thread, const uint64_t *arguments);
long emulate_execveat(struct thread *thread, const uint64_t *arguments);
