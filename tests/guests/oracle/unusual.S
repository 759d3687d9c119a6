// Instructions whose accesses or control flow a translator easily gets wrong. Each group is a
// function, and all run several times, since code is handled differently once it is linked.
#define ALL_BUT_RSP rax,rbx,rcx,rdx,rsi,rdi,rbp,r8,r9,r10,r11,r12,r13,r14,r15

    .globl stretch
stretch:
    lea data(%rip), %rdi
    mov $0x9e3779b97f4a7c15, %rax
1:  stosq
    imul $-77, %rax
    rol $13, %rax
    lea data + 1024(%rip), %rcx
    cmp %rcx, %rdi
    jb 1b
2:  .irp group, bits, stack, frames, nested_frames, strings, segments, atomics, branches, lanes, \
        x87, vectors, registers, rip_relative, flags, changing_code
    lea data + 512(%rip), %rbx
    call \group
    .endr
#ifndef __PIE__
    call addresses_32
#endif
    decl rounds(%rip)
    jnz 2b
    ret

bits:
    .irp offset, 0, 63, 64, 1000, -1, -65, -2049
    mov $\offset, %r10
    bt %r10, (%rbx)
    bts %r10d, 4(%rbx)
    btr %r10w, -2(%rbx)
    lock btc %r10, data + 512(%rip)
    .endr
    mov $0x7fff00000021, %rcx       // only the operand's own width counts
    bt %ecx, (%rbx)
    bt %cx, (%rbx)
    btsq $200, (%rbx)               // an immediate wraps inside the operand
    mov $0x1234f0, %eax
    xlat
    xlat
    shld $5, %rax, (%rbx)
    shlb $0, (%rbx)
    movbe (%rbx), %eax
    movbe %ax, 9(%rbx)
    crc32b 3(%rbx), %eax
    mulx 8(%rbx), %r10, %r11
    mulq 16(%rbx)
    cmp %eax, %eax
    cmovne (%rbx), %r11d            // loads, and clears the top half, though it does not move
    setne 5(%rbx)
    mov %ah, 1(%rbx)
    xchg %bh, %bh
    nopw 0(%rax,%rax)
    prefetcht0 (%rax)
    prefetchw (%rax)
    ret

stack:
    push (%rbx)
    push (%rsp)
    push 8(%rsp)
    pop (%rsp)                      // the address is worked out after the increment
    pop -16(%rsp)
    pop 8(%rbx)
    push data(%rip)
    pop data + 8(%rip)
    pushw (%rbx)
    pushw $7
    popw %r10w
    popw 2(%rbx)
    push $-1
    pop %r11
    push %rsp
    pop %rsp
    mov %rsp, %r10
    lea 256(%rbx), %r11
    xchg %r11, %rsp
    push %r10
    mov (%rsp), %rsp
    and $-256, %rsp
    push %r10
    mov $24, %ecx
    sub %rcx, %rsp
    mov %rax, -128(%rsp)
    add $24, %spl
    pop %rsp
    cmp %eax, %eax
    lea -64(%rsp), %rdx
    cmove %rdx, %rsp
    push %rax
    lea 72(%rsp), %rsp
    ret

frames:
    enter $32, $0
    enter $8, $0
    enter $0, $0
    leave
    leave
    push %rax
    push %rax
    call 1f
    leave
    ret
1:  ret $16

nested_frames:
    .irp level, 1, 2, 5, 31, 35     // the level is taken modulo 32
    lea 256(%rbx), %rbp
    enter $24, $\level
    leave
    .endr
    lea 256(%rbx), %rbp
    enterw $6, $3
    add $6 + 4 * 2, %rsp
    ret

strings:
    .irp suffix, b, w, l, q
    mov %rbx, %rsi
    lea 131(%rbx), %rdi
    movs\suffix
    cmps\suffix
    lods\suffix
    stos\suffix
    scas\suffix
    mov $5, %ecx
    rep movs\suffix
    rep stos\suffix                 // a count of zero
    std
    mov $5, %cl
    repe cmps\suffix
    mov $4, %cl
    rep stos\suffix
    movs\suffix
    cld
    mov $9, %cl
    repne scas\suffix
    mov $3, %cl
    rep lods\suffix
    .endr
    mov %rbx, %rsi                  // overlapping, so each element loads the one just stored
    lea 1(%rbx), %rdi
    mov $40, %ecx
    rep movsb
    mov %rbx, %rsi
    lea 1(%rbx), %rdi
    mov $-1, %rcx
    repe cmpsb
    ret

segments:
    rdfsbase %r15
    mov %fs:0, %rax
    wrfsbase %rbx
    mov $16, %r10d
    add %fs:8(%r10,%r10,2), %rax
    incl %fs:-4
    push %fs:(%r10)
    pop %fs:8(%r10)
    mov $24, %esi
    lodsq %fs:(%rsi), %rax
    .byte 0x64                      // fs, which lea ignores
    lea 8(%r10), %rdx
    wrfsbase %r15
    lea 64(%rbx), %rsi
    mov $0x1001, %edi               // arch_prctl(ARCH_SET_GS)
    mov $158, %eax
    syscall
    mov %gs:0, %rax
    mov %rax, %gs:8(%r10)
    lock xadd %r11, %gs:(,%r10,4)
    movabs %gs:32, %eax
    wrgsbase %rbx
    rdgsbase %r11
    vmovdqu %gs:-32, %ymm1
    push %gs:8
    pop %gs:16
    mov $-8, %r11                   // wraps to 8 in 32 bits before the base is added
    mov %gs:16(%r11d), %ecx
    lea 1f(%rip), %rax
    mov %rax, %gs:40
    call *%gs:40
    ds mov (%rbx), %eax
    vmovdqu indices_32(%rip), %ymm3
    wrfsbase %rbx
    lea 40(%rbx), %rax
    wrgsbase %rax
    .irp segment, fs, gs            // operands that cannot be given another address
    mov $24, %esi
    lea 200(%rbx), %rdi
    lodsq %\segment:(%rsi), %rax
    movsw %\segment:(%rsi), %es:(%rdi)
    mov $5, %ecx
    rep movsl %\segment:(%rsi), %es:(%rdi)
    mov $5, %ecx
    repe cmpsb %es:(%rdi), %\segment:(%rsi)
    xchg %rsi, %rbx
    xlat %\segment:(%rbx)
    xchg %rsi, %rbx
    vpcmpeqd %ymm2, %ymm2, %ymm2
    vpgatherdd %ymm2, %\segment:8(%r10,%ymm3,4), %ymm4
    mov $300, %edi
    \segment maskmovdqu %xmm4, %xmm3
    .endr
    mov %fs:8, %rax                 // which gs has left as it was
    wrfsbase %r15
    ret
1:  mov $3, %eax
    ret

atomics:
    mov %rbx, %r10
    mov (%r10), %rax
    mov 8(%r10), %rdx
    lock cmpxchg16b (%r10)          // succeeds
    lock cmpxchg16b (%r10)          // fails
    lock cmpxchg8b 16(%r10)
    cmpxchg16b data + 64(%rip)      // uses rax, rbx, rcx and rdx
    lock cmpxchg %r11b, 3(%r10)
    mov %r10, 32(%r10)
    xchg %r10, 32(%r10)
    xadd %r10, 40(%r10)             // changes its own base register
    lock notw data(%rip)
    mfence
    ret

branches:
    mov $5, %ecx
1:  inc %eax
    loop 1b
    jrcxz 2f
    ud2
2:  mov $6, %ecx
3:  cmp $3, %ecx
    loopne 3b
4:  cmp %eax, %eax
    loope 4b
    mov $1 << 32, %rcx
    jrcxz 5f
    jecxz 6f
5:  ud2
6:  add $2, %rcx
7:  addr32 loop 7b
    jz 8f                           // both ways lead to the same place
8:  jnz 9f
9:  call 1f
1:  pop %r11
    lea 2f(%rip), %r10
    push %r10
    ret
2:  lea 3f(%rip), %r11
    notrack jmp *%r11
3:  endbr64
    lea 6f(%rip), %r10
    call *%r10
    push %r10
    call *(%rsp)
    pop %r10
    mov %r10, -8(%rsp)
    call *-8(%rsp)                  // the target is loaded before the push replaces it
    mov %r10, target(%rip)
    bnd call *target(%rip)
    jmp 4f + 1                      // into the middle of an instruction
4:  mov $0x90c0ff90, %eax
    test %eax, %eax
    jnz 5f + 1                      // over a prefix
5:  lock incl (%rbx)
    .rept 300                       // longer than a block
    add (%rbx), %eax
    .endr
    jmp *target(%rip)
6:  rep ret

lanes:
    .irp vector, xmm, ymm
    .irp gather, vpgatherdd, vgatherdps
    vmovdqu indices_32(%rip), %ymm9
    vmovdqu 40(%rbx), %ymm2
    \gather %\vector\()2, 4(%rbx,%\vector\()9,4), %\vector\()0
    .endr
    vmovdqu 80(%rbx), %ymm12
    mov %rbx, %r10
    vpgatherdq %\vector\()12, (%r10,%xmm9,8), %\vector\()1
    vmovdqu indices_64(%rip), %ymm3
    vpcmpeqd %ymm15, %ymm15, %ymm15
    vgatherqpd %\vector\()15, -8(%rbx,%\vector\()3,2), %\vector\()4
    vpcmpeqd %ymm15, %ymm15, %ymm15
    vpgatherqd %xmm15, (%rbx,%\vector\()3), %xmm4
    vpgatherqq %\vector\()15, (,%\vector\()3), %\vector\()4     // no lane is active
    vmovdqu 300(%rbx), %ymm5
    vmaskmovps (%r10), %\vector\()5, %\vector\()6
    vmaskmovpd %\vector\()6, %\vector\()5, 100(%rbx)
    vpmaskmovq data(%rip), %\vector\()5, %\vector\()5
    vpmaskmovd %\vector\()0, %\vector\()5, data + 32(%rip)
    .endr
    lea 150(%rbx), %rdi
    movdqu 330(%rbx), %xmm7
    maskmovdqu %xmm7, %xmm0
    vmaskmovdqu %xmm7, %xmm1
    vpcmpeqd %ymm15, %ymm15, %ymm15
    ret

x87:
    fildl (%rbx)
    fiadds 4(%rbx)
    fld %st
    fstpt 16(%rbx)
    fldt 16(%rbx)
    fsts 32(%rbx)
    fmuls 32(%rbx)
    fstl data + 40(%rip)
    fistpll 48(%rbx)
    fbstp 64(%rbx)
    fnstcw 80(%rbx)
    fldcw 80(%rbx)
    fnstsw %ax
    stmxcsr 84(%rbx)
    ldmxcsr 84(%rbx)
    movq 8(%rbx), %mm1
    paddb (%rbx), %mm1
    movntq %mm1, 88(%rbx)
    movq2dq %mm1, %xmm8
    emms
    ret

vectors:
    movhps (%rbx), %xmm10
    movlps %xmm10, 8(%rbx)
    pinsrb $3, 77(%rbx), %xmm11
    pextrw $1, %xmm11, 18(%rbx)
    insertps $0x1d, 4(%rbx), %xmm12
    pmovzxbq 7(%rbx), %xmm13
    movddup 24(%rbx), %xmm14
    cvtsi2sdl (%rbx), %xmm3
    vbroadcasti128 16(%rbx), %ymm4
    vpbroadcastb 1(%rbx), %ymm5
    vextracti128 $1, %ymm4, 48(%rbx)
    vmovntdq %ymm5, 64(%rbx)
    movnti %eax, 96(%rbx)
    lddqu 3(%rbx), %xmm0
    pcmpistri $0x0c, 5(%rbx), %xmm0
    pcmpistrm $0x40, data(%rip), %xmm0
    pblendvb (%rbx), %xmm6
    mov $6, %eax
    xor %edx, %edx
    xsave save_area(%rip)
    vzeroall
    xrstor save_area(%rip)
    vzeroupper
    ret

// Every register is live, and each in turn is a base, an index and a destination.
registers:
    .irp name, ALL_BUT_RSP
    lea data + (. - registers)(%rip), %\name
    .endr
    .irp name, ALL_BUT_RSP
    mov %\name, (%\name)
    mov (%\name), %\name
    add $3, %\name
    incb 1(%\name)
    .endr
    .irp name, ALL_BUT_RSP
    sub %r10, %\name
    .ifnc \name, r10
    add %r11, -9(%r10,%\name)
    add %r10, %\name
    .else
    lea data + 99(%rip), %r10
    .endif
    .endr
    xchg %r10, %r11
    mov (%r10), %al
    mov $0x40, %r11b
    mov (%r11), %ax
    mov $1000, %eax                 // no such system call; rcx and r11 are overwritten
    syscall
    mov (%rcx), %dl
    ret

rip_relative:
    movb $1, data(%rip)
    movw $0x1234, data + 2(%rip)
    addq $-5, data + 8(%rip)
    cmpl $0x12345678, data + 16(%rip)
    testb $4, data + 20(%rip)
    imul $1000, data + 24(%rip), %r10
    shld $3, %r11, data + 32(%rip)
    pshufd $0x1b, data + 48(%rip), %xmm1
    vpblendvb %ymm1, data + 64(%rip), %ymm2, %ymm3
    rorx $7, data(%rip), %r11
    andn data(%rip), %r10, %r11
    mov data + 1(%rip), %ah
    mov %ch, data + 5(%rip)
    mov 1f(%rip), %eax              // reads its own code
1:  lea 0(%rip), %r10d
    .irp name, ALL_BUT_RSP
    xor data + 40(%rip), %\name
    .endr
    ret

// Each flag survives logging, branches, calls and returns.
flags:
    .irp value, 0x202, 0xad7, 0xa02, 0x2d7, 0x602
    push $\value
    popf
    mov (%rbx), %r10
    lea 1f(%rip), %r11
    call *%r11
    mov $3, %ecx
2:  loop 2b
    pushf
    pop %rdx
    lahf
    seto %al
    adc %rax, 8(%rbx)
    .endr
    cld
1:  ret

changing_code:
    mov rounds(%rip), %eax
    jmp patch
    .section .changing, "awx"
patch:
    mov %al, 1f + 2(%rip)           // the displacement of the very next instruction
1:  mov 0x7f(%rbx), %ecx
    xorb $1, 2f(%rip)               // jz to jnz and back
    test %eax, %eax
2:  jz 3f
    inc %ecx
3:  ret
    .fill 16
    .text

#ifndef __PIE__
addresses_32:
    mov $0xdead00000000 + 512, %rbx
    add $data, %rbx
    mov $-2, %r10
    mov (%ebx), %eax
    add %eax, 8(%ebx,%r10d,4)
    mov data(%eip), %ecx
    lea 5(%ebx,%r10d), %r11
    mov (%r11), %cl
    push (%ebx)
    pop 8(%ebx)
    bt %r10, (%ebx)
    xlat (%ebx)
    mov %rbx, %rsi
    lea 64(%rbx), %rdi
    mov $0x500000003, %rcx
    addr32 movsw
    mov %rbx, %rsi
    lea 64(%rbx), %rdi
    addr32 rep movsw                // the count is ecx
    mov $0x500000004, %rcx
    std
    addr32 repe cmpsb
    mov $3, %cl
    addr32 rep stosl
    cld
    vmovdqu indices_32(%rip), %ymm3
    vpcmpeqd %ymm2, %ymm2, %ymm2
    vpgatherdd %ymm2, 8(%ebx,%ymm3,4), %ymm4
    mov $1 << 33, %rax              // an index whose high bits are dropped
    vmovq %rax, %xmm3
    vpcmpeqd %xmm2, %xmm2, %xmm2
    vpgatherqq %xmm2, (%ebx,%xmm3,8), %xmm4
    mov %rbx, %rsi
    lodsb (%esi), %al
    movabs data, %rax
    movabs %al, data + 3
    addr32 mov data + 8, %eax
    incl data(,%r10,4)
    .byte 0x67                      // the push still uses all of rsp
    call 1f
1:  addq $2f - 1b, (%rsp)
    ret
2:  ret
#endif

    .data
rounds: .long 4
indices_32: .long 3, -7, 0, 25, 3, -1, 60, -100
indices_64: .quad -9, 40, 0, 17
target: .quad 0
    .bss
    .balign 4096
    .skip 256
data: .skip 2048
save_area: .skip 16384
    .section .note.GNU-stack, ""
