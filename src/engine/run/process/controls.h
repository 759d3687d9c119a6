/* controls.h: the calls by which a process changes its own settings. */
#pragma once

#include "engine/base/thread.h"

long emulate_arch_prctl(struct thread *thread, const uint64_t *arguments);
long emulate_prctl(struct thread *thread, const uint64_t *arguments);
long emulate_ioctl(struct thread *thread, const uint64_t *arguments);
