// flags: -nostdlib -static-pie -Wa,--noexecstack
// For tests/traces/: starts itself once more, so the same blocks run at another address.
    .globl _start
    .type _start, @function
_start:
    lea value(%rip), %rbx
    mov %rbx, value(%rip)
    call finish
    .size _start, . - _start
    .type finish, @function
finish:
    cmpq $1, 8(%rsp)                // argc
    jne 1f
    mov 16(%rsp), %rdi              // execve(argv[0], {argv[0], argv[0], NULL}, NULL)
    push $0
    push %rdi
    push %rdi
    mov %rsp, %rsi
    xor %edx, %edx
    mov $59, %eax
    syscall
1:  xor %edi, %edi                  // exit_group
    mov $231, %eax
    syscall
    .size finish, . - finish
    .data
value:
    .quad 0
