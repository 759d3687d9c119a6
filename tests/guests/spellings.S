/* Instructions that the C library lacks, for comparing our spelling with objdump's. Never run. */
start:
    /* Sizes that only a suffix shows */
    incb (%rax); negw 2(%rax); notl -4(%rbp); divq (%r8,%r9,8); btsq $3, (%rax); btl %eax, (%rdi)
    shlb (%rax); sarw %cl, (%rax); rolq $7, (%rax); shld %cl, %eax, (%rdi); shrd $3, %rax, %rbx
    pushw $1; pushq $-1; pushq (%rax); popw (%rax); popq 8(%rsp); pushfq; popfq; push %fs
    crc32b (%rax), %eax; crc32q (%rax), %rax; crc32 %cl, %eax; cmpxchg16b (%rdi); cmpxchg8b (%rdi)
    cvtsi2sdl (%rax), %xmm0; vcvtsi2ssq (%rax), %xmm1, %xmm2; vcvtusi2sdl (%rax), %xmm1, %xmm2
    movzbw %al, %cx; movsbq (%rax), %rcx; movslq %eax, %rcx; cbtw; cwtl; cwtd; movbe (%rax), %ecx
    movabs 0x1122334455, %al; movabs %rax, 0x1122334455; mov %gs:-8, %rax; mov (%eax,%ebx,2), %ecx
    andb $-1, %al; andw $-2, %ax; imul $-3, %eax, %ecx; enter $0x8000, $1; ret $8; int $0x80; int3
    /* Branches */
    call *(%rsp); jmp *%r11; notrack jmp *8(%rax); bnd jmp start; ljmp *(%rax); lcall *(%rax)
    lretq; iretq; jrcxz 1f; jecxz 1f; loopne 1f; 1: rep ret; jne,pt start; je,pn start
    xbegin start; xabort $1; xend; xacquire lock incl (%rax); xrelease movl $0, (%rax)
    /* Strings and ports */
    rep movsw; movsl; repz cmpsb; cmpsq; repnz scasw; lodsl; rep stosb; xlat; addr32 rep movsb
    lodsb %fs:(%rsi); insb; insw; outsl; in (%dx), %al; out %eax, $0x80
    /* x87 */
    flds (%rax); fldl (%rax); fldt (%rax); fstpl (%rdi); filds (%rax); fildl (%rax); fildll (%rax)
    fisttpll (%rax); fiadds (%rax); fbld (%rax); fbstp (%rax); fcoms (%rax); fsubrl (%rax)
    fsub %st(1), %st; fsub %st, %st(1); fsubr %st, %st(2); fsubp; fsubrp; fdivp; fdivr %st, %st(3)
    fadd %st(0), %st; fld %st(0); fstp %st(1); fxch; fcom %st(2); fucomp; fcompp; fucomip %st(1)
    fcmovnbe %st(1), %st; ffree %st(1); fnstsw %ax; fnstsw (%rax); fnstcw (%rax); fnstenv (%rax)
    fnsave (%rax); fxsave64 (%rax); xsavec (%rax); fwait; fld1; fprem
    /* Immediates and registers that the name implies */
    cmpunordps %xmm0, %xmm1; cmpps $9, %xmm0, %xmm1; vcmpge_oqsd (%rax), %xmm1, %xmm2
    pclmulqdq $0x10, %xmm0, %xmm1; vpclmulqdq $0x11, %ymm0, %ymm1, %ymm2; pblendvb %xmm1, %xmm2
    sha256rnds2 %xmm1, %xmm2; pcmpestrm $1, %xmm1, %xmm2; maskmovdqu %xmm1, %xmm2; pshufd $0xff, %xmm0, %xmm1
    movq %mm0, %rax; pextrw $1, %xmm0, %eax; pinsrb $1, (%rax), %xmm0; rorx $3, (%rax), %ecx
    /* AVX and AVX-512 */
    vmovdqu64 48(%rdi), %zmm1; vmovdqu64 64(%rdi), %zmm1{%k1}{z}; vmovdqu8 %zmm31, -128(%rdi){%k7}
    vaddps (%rax){1to16}, %zmm1, %zmm2; vaddpd {ru-sae}, %zmm0, %zmm1, %zmm2{%k2}
    vcmpltps {sae}, %zmm0, %zmm1, %k1{%k2}; vrndscaleps $1, {sae}, %zmm0, %zmm1
    vcvtsi2ss %rax, {rz-sae}, %xmm1, %xmm2; vcvtss2si {rd-sae}, %xmm1, %eax
    vpcmpnleub (%rax), %zmm1, %k1; vpcmpq $3, %zmm0, %zmm1, %k1; vpternlogd $0xfe, %zmm0, %zmm1, %zmm2
    vgatherdps %ymm2, 4(%rax,%ymm1,4), %ymm0; vpscatterqq %zmm0, (,%zmm1,8){%k1}
    vcvtpd2psx (%rax), %xmm0; vcvttpd2dqy (%rax), %xmm0; vcvtpd2ps (%rax), %ymm0
    vcvtqq2ps (%rax){1to4}, %xmm0; vfpclasspdz $1, (%rax), %k1; vcvtps2ph $0, %ymm0, (%rax)
    vbroadcasti32x4 (%rax), %zmm0; vpbroadcastb %eax, %zmm0; kmovq %k1, %rax; kortestd %k0, %k1
    vblendvps %ymm0, %ymm1, %ymm2, %ymm3; vfmaddps %xmm0, (%rax), %xmm1, %xmm2
    /* Others */
    rdrand %ax; rdfsbase %rax; prefetchw (%rax); clflushopt (%rax); endbr64; rdsspq %rax; ud2
    nopl (%rax); nopw 0(%rax,%rax); xchg %ax, %ax; xchg %eax, %ecx; pause; mov %ds, %eax
