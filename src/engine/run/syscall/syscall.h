/* syscall.h: carry out the system call that a thread has just reached, and log it. */
#pragma once

#include "engine/base/thread.h"

/* The thread's pc is after the instruction. */
void syscall_perform(struct thread *thread);
/* int $0x80, which is passed on with no events but those of its writes. */
void syscall_perform_legacy(struct thread *thread);

/* ---- emulated.c ---- */

typedef long syscall_emulation(struct thread *thread, const uint64_t *arguments);

/* NULL for a call that goes to the kernel as it is. */
syscall_emulation *syscall_emulation_of(long number);

long refuse_call(struct thread *thread, const uint64_t *arguments);
