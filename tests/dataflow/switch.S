/* switch.S: load every register from machine.c's live_* variables, and store them there again. */
        .macro  move is_load, instruction, register, memory
        .if \is_load
        \instruction \memory(%rip), %\register
        .else
        \instruction %\register, \memory(%rip)
        .endif
        .endm

        .macro  general is_load
        .set    offset, 0
        .irp    name, rax,rcx,rdx,rbx,rsp,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15
        move    \is_load, mov, \name, live_general+offset
        .set    offset, offset + 8
        .endr
        .endm

        .macro  vectors is_load
        cmpb    $0, uses_avx512(%rip)
        jne     1f
        .irp    n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
        move    \is_load, vmovdqu, ymm\n, live_vectors+64*\n
        .endr
        jmp     2f
1:      .irp    n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
        move    \is_load, vmovdqu64, zmm\n, live_vectors+64*\n
        .endr
        .irp    n, 16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
        move    \is_load, vmovdqu64, zmm\n, live_vectors+64*\n
        .endr
        .irp    n, 0,1,2,3,4,5,6,7
        move    \is_load, kmovq, k\n, live_masks+8*\n
        .endr
2:
        .endm

        .text
        .globl  switch_in, switch_out
switch_in:
        .irp    name, rbx,rbp,r12,r13,r14,r15
        push    %\name
        .endr
        mov     %rsp, own_stack(%rip)
        mov     %rdi, code(%rip)
        vectors 1
        frstor  live_x87(%rip)
        ldmxcsr live_mxcsr(%rip)
        push    live_flags(%rip)
        popf
        general 1
        jmp     *code(%rip)

switch_out:
        general 0
        mov     own_stack(%rip), %rsp
        pushf
        pop     live_flags(%rip)
        cld
        vectors 0
        vzeroupper
        fnsave  live_x87(%rip)
        stmxcsr live_mxcsr(%rip)
        ldmxcsr default_mxcsr(%rip)
        .irp    name, r15,r14,r13,r12,rbp,rbx
        pop     %\name
        .endr
        ret

        .data
own_stack:      .quad 0
code:           .quad 0
default_mxcsr:  .long 0x1f80

        .section .note.GNU-stack, "", @progbits
