# Forms that check_dataflow --described does not make: other ways to address memory, branches,
# idioms, and instructions without a rule, which must write nothing.

# Addresses
        mov     0x10(%rip), %rax
        mov     %eax, 0x601040
        movabs  0x601040, %rax
        mov     %fs:0x28, %rax
        add     %fs:(%rax), %rcx
        mov     (%rax), %rax
        mov     %rax, (%rax,%rax,2)
        mov     0x601040(,%rcx,8), %rdx
        mov     (%eax,%ecx,4), %edx
        movzbl  %ah, %eax
        lea     0x10(%rip), %rax
        lea     (%rdi), %eax
        lea     -8(%rdi), %rax
        lea     (%rdi,%rdi,4), %rax
        lea     3(,%rsi,8), %rax
        lea     1(%edi,%esi), %rax
        btsq    %rcx, (%rax)

# The stack and branches
        push    8(%rsp)
        pop     8(%rsp)
        push    %rsp
        pop     %rsp
        enter   $32, $0
        call    *8(%rsp)
        call    *0x10(%rip)
        jmp     *%rax
        notrack jmp *(%rax,%rcx,8)
        jmp     .
        jne     .
        jrcxz   .
        repz ret

# Idioms
        and     $-16, %rsp
        and     $0xff, %eax
        andq    $0, (%rax)
        or      $-1, %rax
        vpxor   %xmm1, %xmm1, %xmm0
        vxorps  %ymm1, %ymm1, %ymm1
        vpsubb  %ymm1, %ymm1, %ymm0
        vpcmpeqd %ymm1, %ymm1, %ymm0
        vpcmpgtb %ymm1, %ymm1, %ymm0
        vpor    %ymm1, %ymm1, %ymm0
        andn    %rcx, %rcx, %rax
        vpunpcklqdq %xmm1, %xmm1, %xmm1
        vpblendvb %xmm0, %xmm1, %xmm1, %xmm0

# No effect
        nopw    %cs:0(%rax,%rax)
        endbr64
        prefetcht0 (%rax)
        clflush (%rax)
        pause
        mfence
        fwait
        emms

# The idioms of AVX-512, which glibc's string functions and compilers use
        vpxorq  %xmm16, %xmm16, %xmm16
        vpxord  %zmm1, %zmm1, %zmm0{%k1}
        vpternlogd $0xff, %zmm0, %zmm0, %zmm0
        vpternlogd $0xf0, %ymm18, %ymm17, %ymm16
        vpternlogd $0xde, (%rsi), %ymm17, %ymm16
        vpcmpeqb %ymm16, %ymm16, %k1
        vptestnmb %ymm17, %ymm17, %k0{%k1}
        vpminub %ymm17, %ymm17, %ymm16{%k1}{z}
        kxnorw  %k0, %k0, %k1
        kxorb   %k1, %k1, %k1
