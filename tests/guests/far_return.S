// flags: -nostdlib -static
// far_return.S: 2,000 times over several chunks, an instruction whose accesses are not described.
        .globl  _start
_start:
        mov     $2000, %r12d
1:      push    $0x33
        push    $2f
        lretq
2:      mov     $1000, %ecx
3:      dec     %ecx
        jnz     3b
        dec     %r12d
        jnz     1b
        mov     $60, %eax
        xor     %edi, %edi
        syscall
        .section .note.GNU-stack, "", @progbits
