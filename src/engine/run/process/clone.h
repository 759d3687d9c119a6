/* clone.h: make threads and processes, each of which goes on under the engine. */
#pragma once

#include "engine/base/thread.h"

long emulate_clone(struct thread *thread, const uint64_t *arguments);
long emulate_clone3(struct thread *thread, const uint64_t *arguments);
long emulate_fork(struct thread *thread, const uint64_t *arguments);
long emulate_vfork(struct thread *thread, const uint64_t *arguments);
