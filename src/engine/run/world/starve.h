/* starve.h: under --chaos, keep a thread from running for a while, as a busy machine might. */
#pragma once

#include "engine/base/thread.h"

/* So that the other threads of its address space get ahead. */
void starve_thread(struct thread *thread);
/* For a process's only thread, so that other processes get ahead. */
void starve_process(struct thread *thread);
