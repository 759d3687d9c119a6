// flags: -nostdlib -static -no-pie
/* Fills 16 MiB from the top down with one instruction, as some memmoves do. */
    .globl _start
_start:
    lea buffer + 0xffffff(%rip), %rdi
    mov $0x1000000, %ecx
    std
    rep stosb
    cld
    mov $60, %eax
    xor %edi, %edi
    syscall

    .bss
    .type buffer, @object
    .size buffer, 0x1000000
buffer:
    .zero 0x1000000
    .section .note.GNU-stack, "", @progbits
