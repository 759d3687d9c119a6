// flags: -nostdlib -static
// spin_count.S: run 102 instructions ROUNDS times, for a long trace that is quick to record.
        .globl  _start
_start:
        mov     $ROUNDS, %rcx
1:      .rept   100
        nop
        .endr
        dec     %rcx
        jnz     1b
        mov     $60, %eax
        xor     %edi, %edi
        syscall
        .section .note.GNU-stack, "", @progbits
