/* switch.S: cross between the engine, translated code and the kernel. See switch.h. */
#include "engine/base/offsets.h"

#include <asm/unistd.h>

#define REGISTER(number) %gs:THREAD_HOST_REGISTERS + 8 * number

.macro label name
    .globl \name
    .hidden \name
\name:
.endm

.macro function name
    .type \name, @function
    label \name
.endm

/* All but rsp. */
.macro each_register operation
    \operation %rax, 0
    \operation %rcx, 1
    \operation %rdx, 2
    \operation %rbx, 3
    \operation %rbp, 5
    \operation %rsi, 6
    \operation %rdi, 7
    \operation %r8, 8
    \operation %r9, 9
    \operation %r10, 10
    \operation %r11, 11
    \operation %r12, 12
    \operation %r13, 13
    \operation %r14, 14
    \operation %r15, 15
.endm

.macro load_register name, number
    mov REGISTER(\number), \name
.endm

.macro save_register name, number
    mov \name, REGISTER(\number)
.endm

.macro vector_state instruction
    mov cpu(%rip), %eax
    xor %edx, %edx
    mov %gs:THREAD_VECTORS, %rcx
    \instruction (%rcx)
.endm

.macro load_syscall_arguments
    mov %rdi, %rax
    mov 40(%rsi), %r9
    mov 32(%rsi), %r8
    mov 24(%rsi), %r10
    mov 16(%rsi), %rdx
    mov (%rsi), %rdi
    mov 8(%rsi), %rsi
.endm

    .text
function cache_enter
    push %rbx
    push %rbp
    push %r12
    push %r13
    push %r14
    push %r15
    mov %rsp, %gs:THREAD_HOST_STACK
label cache_enter_window
    cmpl $0, %gs:THREAD_ATTENTION
    jne cache_enter_refused
    vector_state xrstor64
    mov %gs:THREAD_FS, %rax
    wrfsbase %rax
    push %gs:THREAD_FLAGS
    popfq
    each_register load_register
    mov REGISTER(4), %rsp
    jmp *%gs:THREAD_HOST_TARGET
label cache_enter_window_end

function cache_leave
    mov %rsp, REGISTER(4)
    mov %gs:THREAD_HOST_STACK, %rsp
    pushfq
    pop %gs:THREAD_FLAGS
    each_register save_register
    vector_state xsave64
    mov $1, %eax
    jmp 1f
label cache_enter_refused
    mov %gs:THREAD_HOST_STACK, %rsp
    xor %eax, %eax
1:  push $2                         /* clears the direction and alignment-check flags */
    popfq
    mov cpu + 8(%rip), %rcx
    wrfsbase %rcx
    pop %r15
    pop %r14
    pop %r13
    pop %r12
    pop %rbp
    pop %rbx
    ret

function guest_syscall
    load_syscall_arguments
label guest_syscall_window
    cmpl $0, %gs:THREAD_ATTENTION
    jne guest_syscall_refused
label guest_syscall_instruction     /* the kernel also comes back here to restart a call */
    syscall
    ret
label guest_syscall_refused
    mov $SYSCALL_NOT_STARTED, %rax
    ret

function legacy_syscall
    push %rbx
    push %rbp
    mov %rdi, %rax
    mov (%rsi), %rbx
    mov 8(%rsi), %rcx
    mov 16(%rsi), %rdx
    mov 32(%rsi), %rdi
    mov 40(%rsi), %rbp
    mov 24(%rsi), %rsi
label legacy_syscall_window
    cmpl $0, %gs:THREAD_ATTENTION
    jne legacy_syscall_refused
label legacy_syscall_instruction
    int $0x80
label legacy_syscall_end
    pop %rbp
    pop %rbx
    ret
label legacy_syscall_refused
    mov $SYSCALL_NOT_STARTED, %rax
    jmp legacy_syscall_end

function guarded_copy
    mov %rdx, %rcx
label guarded_copy_instruction
    rep movsb
    mov $1, %eax
    ret
label guarded_copy_failed
    xor %eax, %eax
    ret

function clone_thread
    push %rbx
    push %r12
    push %r13
    mov %rdx, %rbx
    mov %rcx, %r12
    mov %r8, %r13
    load_syscall_arguments
    syscall
    test %rax, %rax
    jz 1f
    pop %r13
    pop %r12
    pop %rbx
    ret
1:  mov %r13, %rdi
    mov %r12, %rsi
    mov %rbx, %rdx
function run_on_stack
    mov %rdi, %rsp
    mov %rdx, %rdi
    xor %ebp, %ebp
    call *%rsi
    ud2

function exit_thread
    movl $1, %gs:THREAD_FINISHED
    mov $__NR_exit, %eax
    syscall

function signal_restorer
    mov $__NR_rt_sigreturn, %eax
    syscall

    .section .note.GNU-stack, "", @progbits
