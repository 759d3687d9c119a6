// AVX-512: scaled displacements, masks, gathers, scatters, and writes that reach xmm0 to xmm15.
    .globl stretch
stretch:
    lea data(%rip), %rdi
    mov $0x9e3779b97f4a7c15, %rax
    mov $32, %ecx
1:  vpbroadcastq %rax, %zmm20
    vpmullq indices_32(%rip), %zmm20, %zmm20
    vmovdqu64 %zmm20, (%rdi)
    add $64, %rdi
    imul $-77, %rax
    loop 1b
2:  lea data + 1024(%rip), %r10
    mov rounds(%rip), %r11d
    call moves
    call gathers
    decl rounds(%rip)
    jnz 2b
    ret

moves:
    kmovq 8(%r10,%r11,8), %k1
    kmovq %k1, -8(%r10)
    kmovw %k1, %eax
    .irp vector, xmm3, ymm15, zmm0, zmm31
    vmovdqu8 64(%r10), %\vector{%k1}
    vmovdqu16 -128(%r10,%r11), %\vector{%k1}{z}
    vmovdqu32 %\vector, data + 100(%rip){%k1}
    vmovdqu64 %\vector, 192(%r10){%k1}
    vpcmpeqb (%r10), %\vector, %k2{%k1}
    vpminub 1(%r10), %\vector, %\vector{%k1}
    vpaddd 12(%r10){1to16}, %zmm1, %zmm1
    vpternlogq $0x96, data(%rip), %\vector, %\vector
    vpbroadcastw 6(%r10), %\vector
    .endr
    vpmovqb %zmm31, 8(%r10)
    vextracti32x4 $2, %zmm0, 16(%r10)
    vmovdqa64 %xmm31, %xmm4
    vmovdqu32 %xmm0, %xmm4{%k1}
    vmovq %xmm31, %rdx
    vmovq %xmm31, 24(%r10)
    vmovss 4(%r10), %xmm17
    ret

gathers:
    vmovdqu32 indices_32(%rip), %zmm9
    vmovdqu64 indices_64(%rip), %zmm25
    .irp gather, "vpgatherdd 4(%r10,%zmm9,4), %zmm2", "vpgatherdq (%r10,%ymm9,8), %zmm22", \
        "vpgatherqd -64(%r10,%zmm25), %ymm5", "vgatherqpd (%r10,%xmm25,2), %xmm6", \
        "vpgatherqd (%r10,%xmm25), %xmm7", "vpgatherdq (%r10,%xmm9), %xmm7", \
        "vpscatterdd %zmm2, (%r10,%zmm9,4)", "vpscatterqq %zmm22, 8(%r10,%zmm25,8)", \
        "vpscatterdq %ymm5, (%r10,%xmm9,8)", "vpscatterqd %xmm6, (%r10,%ymm25,4)"
    kmovw (%r10,%r11,2), %k3
    \gather{%k3}
    .endr
    ret

    .data
rounds: .long 6
indices_32: .long 3, -7, 0, 25, 4, -1, 60, -100, 9, 11, -30, 31, 77, -2, 1, 50
indices_64: .quad -9, 40, 0, 17, -60, 5, 90, 33
    .bss
    .balign 64
data: .skip 2048
    .section .note.GNU-stack, ""
