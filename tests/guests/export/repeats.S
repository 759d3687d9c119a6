// flags: -nostdlib -static -no-pie -Wa,--noexecstack
/* Instructions that touch many cache lines. */
    .globl _start
_start:
    lea source+3(%rip), %rsi
    lea target+40(%rip), %rdi
    mov $8192, %ecx
    rep movsb
    mov $1024, %ecx
    rep stosq
    std
    mov $8192, %ecx
    rep movsb
    cld
    mov $8192, %ecx
    repe cmpsb
    fxsave source(%rip)
    mov $60, %eax
    xor %edi, %edi
    syscall

    .bss
    .align 64
source: .zero 20000
target: .zero 20000
