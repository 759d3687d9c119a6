/* syscall.h: carry out the system call that a thread has just reached, and log it. */
#pragma once

#include "engine/base/thread.h"

/* The thread's pc is after the instruction. */
void syscall_perform(struct thread *thread);

/* ---- legacy.c ---- */

/* int $0x80, which has no events but those of its writes. */
void syscall_perform_legacy(struct thread *thread);
/* If the thread's fault is a call to the vsyscall page, answers that call instead. */
void syscall_perform_vsyscall(struct thread *thread);

/* ---- paths.c ---- */

/* For a call that follows or reads a link, whose first path is `path`. */
long pass_on_path(struct thread *thread, long number, const uint64_t *arguments, const char *path);

/* ---- trespass.c ---- */

/* Natively the engine's part of the range would be a hole, so it is left alone. */
long emulate_munmap_of_own(struct thread *thread, const uint64_t *arguments);
void stop_if_trespassing(struct thread *thread, long number, const uint64_t *arguments);

/* ---- emulated.c ---- */

typedef long syscall_emulation(struct thread *thread, const uint64_t *arguments);

/* NULL for a call that goes to the kernel as it is. */
syscall_emulation *syscall_emulation_of(long number);

long refuse_call(struct thread *thread, const uint64_t *arguments);
