// flags: -nostdlib -static -no-pie
/* Branches that are easy to predict and ones that are not, conditional and indirect. */
        .globl _start
        .type _start, @function
_start: mov $1, %eax
        mov $30000, %ecx
1:      imul $1103515245, %eax, %eax
        add $12345, %eax
        test $0x10000, %eax             /* at random */
        jz 2f
        inc %ebx
2:      test $3, %ecx                   /* in a pattern that the history holds */
        jnz 3f
        inc %ebx
3:      mov %eax, %edx
        shr $30, %edx
        jmp *targets(, %rdx, 8)
4:      inc %ebx
5:      dec %ecx
        jnz 1b
        mov $60, %eax
        xor %edi, %edi
        syscall
        .size _start, . - _start

        .section .rodata
targets: .quad 4b, 5b, 5b, 5b
        .section .note.GNU-stack, "", @progbits
