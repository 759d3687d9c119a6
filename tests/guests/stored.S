// flags: -nostdlib -static -no-pie -Wa,--noexecstack -Wl,-Ttext=0x401000,-Tdata=0x403000
// The program in tests/traces/: a little of everything that the format stores.
#define SYSCALL(number) mov $number, %eax; syscall
#define THREAD_FLAGS 0x250f00 // shares everything, and clears `running` when it ends
    .globl _start
    .type _start, @function
_start:
    mov $main_stack, %esp
    mov $11, %edi                   // rt_sigaction(SIGSEGV)
    mov $action, %esi
    xor %edx, %edx
    mov $8, %r10d
    SYSCALL(13)
    mov $3, %ebx
1:  call vectors
    dec %ebx
    jnz 1b
    mov $strings, %eax
    call *%rax
    mov $THREAD_FLAGS, %edi         // clone
    mov $worker_stack, %esi
    mov $running, %r10d
    SYSCALL(56)
    test %eax, %eax
    jz worker
2:  mov $running, %edi              // futex_wait
    xor %esi, %esi
    mov $1, %edx
    xor %r10d, %r10d
    SYSCALL(202)
    cmpl $0, running
    jne 2b
    mov $last_page + 4094, %edi     // stores two bytes, then faults
    mov $4, %ecx
    rep stosb
resume:
    mov counter, %edi
    SYSCALL(231)                    // exit_group(7)

    .type vectors, @function
vectors:
    mov $table, %esi
    vmovdqu indices, %ymm1
    vmovdqu mask, %ymm2
    vmovdqa %ymm2, %ymm3
    vpgatherdd %ymm2, (%rsi,%ymm1,4), %ymm0
    vpmaskmovd %ymm0, %ymm3, copy
    movzbl (%rsi,%rbx,4), %eax
    movsbq %al, %rax
    add %eax, -12(%rsi,%rax,4)
    ret

    .type strings, @function
strings:
    mov $table, %esi
    mov $copy, %edi
    mov $3, %ecx
    rep movsq
    std
    mov $2, %ecx
    rep stosw
    cld
    ret

    .type worker, @function
worker:
    lock addl $7, counter
    xor %edi, %edi
    SYSCALL(60)

    .type handler, @function
handler:
    movq $resume, 168(%rdx)         // the context's rip
    ret

    .type restorer, @function
restorer:
    SYSCALL(15)

    .data
table:   .long 10, 11, 12, 13, 14, 15, 16, 17
indices: .long 7, 6, 5, 4, 3, 2, 1, 0
mask:    .long -1, 0, 0, -1, 0, 0, -1, 0
copy:    .skip 32
action:  .quad handler, 0x04000004, restorer, 0 // SA_RESTORER | SA_SIGINFO
running: .long 1
counter: .long 0
    .skip 256
worker_stack:
    .skip 16384
main_stack:
    .balign 4096
last_page:
    .skip 4096
