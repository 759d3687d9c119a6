// flags: -nostdlib -static
// opcodes.S: a loop with a known mix of opcodes and extensions.
        .globl  _start
_start:
        mov     $1000, %edx
1:      paddd   %xmm0, %xmm1
        vpaddd  %ymm2, %ymm3, %ymm3
        lock    incl cells(%rip)
        dec     %edx
        jnz     1b
        lea     cells(%rip), %rdi
        mov     $64, %ecx
        rep     stosb
        mov     $60, %eax
        xor     %edi, %edi
        syscall

        .lcomm  cells, 64
