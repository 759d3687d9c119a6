/* syscall.h: carry out the system call that a thread has just reached, and log it. */
#pragma once

#include "engine/base/thread.h"

/* The thread's pc is after the instruction. */
void syscall_perform(struct thread *thread);
/* int $0x80, which is passed on but not described. */
void syscall_perform_legacy(struct thread *thread);
