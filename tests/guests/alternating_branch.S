// flags: -nostdlib -static
// 1000 rounds of two branches: one taken every other time, and the loop's own.
    .globl _start
_start:
    mov $1000, %ecx
1:  test $1, %cl
    jz 2f
    nop
2:  dec %ecx
    jnz 1b
    mov $60, %eax
    xor %edi, %edi
    syscall
    .section .note.GNU-stack, "", @progbits
