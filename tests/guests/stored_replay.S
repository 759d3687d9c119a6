// flags: -nostdlib -static -no-pie -Wa,--noexecstack -Wl,-Ttext=0x401000,-Tdata=0x403000
// The recording in tests/traces/. A thread, a signal handler and a child each change a value that
// no second run would have, and the exit statuses show what the first run made of it.
#define SYSCALL(number) mov $number, %eax; syscall
#define THREAD_FLAGS 0x250f00 // shares everything, and clears `running` when it ends
    .globl _start
    .type _start, @function
_start:
    mov $main_stack, %esp
    mov $value, %edi                // getrandom
    mov $8, %esi
    xor %edx, %edx
    SYSCALL(318)
    rdtsc
    add %rax, value
    mov $4, %edi                    // rt_sigaction(SIGILL)
    mov $action, %esi
    xor %edx, %edx
    mov $8, %r10d
    SYSCALL(13)
    mov $THREAD_FLAGS, %edi         // clone
    mov $worker_stack, %esi
    mov $running, %r10d
    SYSCALL(56)
    test %eax, %eax
    jz worker
1:  mov $running, %edi              // futex_wait
    xor %esi, %esi
    mov $1, %edx
    xor %r10d, %r10d
    SYSCALL(202)
    cmpl $0, running
    jne 1b
    ud2
resume:
    SYSCALL(57)                     // fork
    test %eax, %eax
    jz child
    mov %eax, %edi                  // wait4
    xor %esi, %esi
    xor %edx, %edx
    SYSCALL(61)
finish:
    movzbl value, %edi
    SYSCALL(231)                    // exit_group

    .type worker, @function
worker:
    lock addq $7, value
    xor %edi, %edi
    SYSCALL(60)

    .type handler, @function
handler:
    rolq $8, value
    movq $resume, 168(%rdx)         // the context's rip
    ret

    .type restorer, @function
restorer:
    SYSCALL(15)

    .type child, @function
child:
    notq value
    jmp finish

    .data
    .type value, @object
    .size value, 8
value:   .quad 0
action:  .quad handler, 0x04000004, restorer, 0 // SA_RESTORER | SA_SIGINFO
running: .long 1
    .bss
    .skip 256
worker_stack:
    .skip 16384
main_stack:
