// flags: -nostdlib -static -no-pie
/* Uses no stack and nothing that Valgrind counts in its own way, so all counts must be equal. */
        .globl _start
        .type _start, @function
_start: mov $20, %r8d
        mov $1, %eax
1:      mov $5000, %ecx
2:      imul $1103515245, %eax, %eax
        add $12345, %eax
        mov %eax, %edx
        shr $14, %edx
        add data(%rdx), %rbx            /* some straddle two lines */
        shr $3, %edx
        incl data(%rdx)
        shr $1, %edx
        mov %rbx, data + 0x40000(%rdx)
        dec %ecx
        jnz 2b
        .rept 6000                      /* more code than I1 holds, across line ends */
        add data + 8, %rbx
        .endr
        dec %r8d
        jnz 1b
        mov $60, %eax
        xor %edi, %edi
        syscall
        .size _start, . - _start

        .bss
data:   .zero 0x50000
        .section .note.GNU-stack, "", @progbits
