// flags: -nostdlib -static -no-pie -Wa,--noexecstack
/* Known values in a vector register, the x87 and the flags. */
    .globl _start
    .type done, @function
_start:
    vmovdqu numbers(%rip), %ymm15
    fld1
    sub %edi, %edi
done:
    mov $60, %eax
    syscall
    .size done, . - done

    .data
numbers: .quad 1, 2, 3, 4
