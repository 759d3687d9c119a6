/* offsets.h: where assembly finds things in struct thread. thread.c checks them. */
#pragma once

#define THREAD_SELF 0
#define THREAD_FS 136
#define THREAD_FLAGS 152
#define THREAD_HOST_REGISTERS 168 /* rax rcx rdx rbx rsp rbp rsi rdi r8 ... r15 */
#define THREAD_HOST_STACK 296
#define THREAD_HOST_TARGET 304
#define THREAD_VECTORS 312
#define THREAD_ATTENTION 320
#define THREAD_FINISHED 324

/* From guest_syscall, beyond the kernel's range of errors that programs see. */
#define SYSCALL_NOT_STARTED (-513)
