/* exit.h: finish the logs before a thread or its process ends. */
#pragma once

#include "engine/base/thread.h"

long emulate_exit(struct thread *thread, const uint64_t *arguments);
long emulate_exit_group(struct thread *thread, const uint64_t *arguments);
_Noreturn void exit_by_signal(struct thread *thread, int signal);
