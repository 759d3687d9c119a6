/* switch.h: the routines in switch.S, and the labels that the signal handler compares with. */
#pragma once

#include "engine/base/thread.h"

/* Runs translated code at the current thread's host_target until it jumps to cache_leave.
 * Returns false, having run nothing, if the thread has or gets `attention` first. */
bool cache_enter(void);
extern const uint8_t cache_leave[], cache_enter_window[], cache_enter_window_end[],
    cache_enter_refused[];

/* Makes a system call for the program. Returns SYSCALL_NOT_STARTED in the same case, so no signal
 * can slip in between the check and a call that blocks. */
long guest_syscall(long number, const uint64_t arguments[6]);
extern const uint8_t guest_syscall_window[], guest_syscall_instruction[], guest_syscall_refused[];

/* The same by int $0x80. */
long legacy_syscall(long number, const uint64_t arguments[6]);
extern const uint8_t legacy_syscall_window[], legacy_syscall_instruction[], legacy_syscall_end[],
    legacy_syscall_refused[];

bool guarded_copy(void *to, const void *from, size_t size);
extern const uint8_t guarded_copy_instruction[], guarded_copy_failed[];

/* A clone or clone3 whose child moves to its own engine stack and calls `start(child)`. */
long clone_thread(long number, const uint64_t arguments[6], struct thread *child,
                  void (*start)(struct thread *), uint8_t *stack);

_Noreturn void run_on_stack(uint8_t *stack, void (*start)(struct thread *), struct thread *thread);

/* Sets `finished` and exits without touching the thread's memory again. */
_Noreturn void exit_thread(int status);

void signal_restorer(void);
