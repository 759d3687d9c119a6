// flags: -nostdlib -static
// nested_enter.S: two million times, an instruction whose accesses a trace does not describe.
        .globl  _start
_start:
        mov     $2000000, %r12d
1:      mov     %rsp, %rbp
        enter   $0, $3
        leave
        dec     %r12d
        jnz     1b
        mov     $60, %eax
        xor     %edi, %edi
        syscall
        .section .note.GNU-stack, "", @progbits
