/* pass_on.h: give a thread's system call to the kernel, where it may block. */
#pragma once

#include "engine/base/thread.h"

/* The call's number is in the thread's rax. The thread is inactive meanwhile. */
long pass_on(struct thread *thread, const uint64_t *arguments);
