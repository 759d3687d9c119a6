/* offsets.h: where assembly finds things in struct thread. thread.c checks them. */
#pragma once

#define THREAD_SELF 0
#define THREAD_REGISTERS 8 /* rax rcx rdx rbx rsp rbp rsi rdi r8 ... r15 */
#define THREAD_FS 136
#define THREAD_FLAGS 152
#define THREAD_PATH 168
#define THREAD_WORD 176
#define THREAD_HOST_STACK 184
#define THREAD_HOST_TARGET 192
#define THREAD_VECTORS 200
#define THREAD_ATTENTION 208
#define THREAD_FINISHED 212

/* From guest_syscall, beyond the kernel's range of errors that programs see. */
#define SYSCALL_NOT_STARTED (-513)
