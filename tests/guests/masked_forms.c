/* masked_forms.c: ask the processor which bytes masked AVX-512 instructions touch.
 *
 * Each form is slid across both edges of a page, and the faults show its first and last byte. It
 * then runs once in measured(), for the trace. Prints the form, the mask and those two offsets. */
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>

enum { PAGE = 4096, WIDEST = 64, PLACE = 0x10000000 };

struct form {
    const char *text;
    void (*run)(char *operand, uint64_t mask);
};

#define FORM(text)                                                                                 \
    ".pushsection .rodata; 1: .string \"" text "\"; .popsection\n"                                 \
    ".pushsection .text; 2: kmovq %rsi, %k1; " text "; ret; .popsection\n"                         \
    ".quad 1b, 2b\n"
#define LOAD(name, to) FORM(name " (%rdi), %" to "{%k1}")
#define STORE(name, from) FORM(name " %" from ", (%rdi){%k1}")
#define COMBINE(name, with) FORM(name " (%rdi), %" with ", %" with "{%k1}")

extern const struct form forms[];
/* clang-format off */
__asm__(".pushsection .data; forms:\n"
        LOAD("vmovdqu8", "zmm17") LOAD("vmovdqu16", "ymm1") LOAD("vmovdqu32", "xmm1")
        LOAD("vmovupd", "zmm1") LOAD("vmovss", "xmm1") LOAD("vmovddup", "zmm1")
        LOAD("vpmovzxbq", "zmm1") LOAD("vpmovsxwd", "ymm1") LOAD("vcvtps2pd", "zmm1")
        LOAD("vcvtph2ps", "zmm1") LOAD("vcvtpd2ps", "ymm1") LOAD("vpabsb", "zmm1")
        LOAD("vpopcntw", "zmm1") LOAD("vplzcntq", "zmm1") LOAD("vsqrtps", "zmm1")
        LOAD("vpexpandd", "zmm1") LOAD("vpexpandb", "zmm1") LOAD("vpexpandw", "ymm1")
        LOAD("vbroadcastss", "zmm1") LOAD("vpbroadcastb", "zmm1") LOAD("vpbroadcastq", "xmm1")
        STORE("vmovdqu8", "zmm17") STORE("vmovdqu8", "xmm1") STORE("vmovdqu64", "ymm1")
        STORE("vmovsd", "xmm1") STORE("vpmovqb", "zmm1") STORE("vpmovusdw", "zmm1")
        STORE("vpcompressq", "zmm1") STORE("vpcompressb", "zmm1")
        COMBINE("vpaddb", "zmm1") COMBINE("vpminuw", "ymm20") COMBINE("vmulpd", "zmm1")
        COMBINE("vaddss", "xmm1") COMBINE("vfmadd231sd", "xmm1") COMBINE("vpmuludq", "zmm1")
        COMBINE("vpmuldq", "zmm1") COMBINE("vpblendmw", "zmm1") COMBINE("vpsllvd", "zmm1")
        COMBINE("vpdpbusd", "zmm1") COMBINE("vpdpwssd", "zmm1") COMBINE("vpmadd52luq", "zmm1")
        COMBINE("vdpbf16ps", "zmm1") COMBINE("vgf2p8mulb", "zmm1") COMBINE("vpmaddwd", "zmm1")
        COMBINE("vpermb", "zmm1") COMBINE("vpshufb", "zmm1") COMBINE("vpslld", "zmm1")
        COMBINE("vpackssdw", "zmm1") COMBINE("vpunpcklbw", "zmm1") COMBINE("vpandq", "zmm1")
        COMBINE("vpmaddubsw", "zmm1") COMBINE("vcvtsd2ss", "xmm1") COMBINE("vpshldvw", "zmm1")
        FORM("vpcmpeqb (%rdi), %ymm17, %k2{%k1}") FORM("vptestmq (%rdi), %zmm1, %k2{%k1}")
        FORM("vfpclasspsz $1, (%rdi), %k2{%k1}") FORM("vpslld $3, (%rdi), %zmm1{%k1}")
        FORM("vpternlogd $1, (%rdi), %zmm1, %zmm1{%k1}") FORM("vcvtps2ph $0, %zmm1, (%rdi){%k1}")
        FORM("vaddps (%rdi){1to16}, %zmm1, %zmm1{%k1}") FORM("vpaddq (%rdi){1to2}, %xmm1, %xmm1{%k1}")
        FORM("vpermd (%rdi){1to16}, %zmm1, %zmm1{%k1}") FORM("vaddps (%rdi){1to16}, %zmm1, %zmm1")
        ".quad 0, 0; .popsection");
/* clang-format on */

static sigjmp_buf escape;

static void leave(int signal)
{
    siglongjmp(escape, signal);
}

/* Returns the signal that it raised, or 0. */
static int attempt(const struct form *form, char *operand, uint64_t mask)
{
    int signal = sigsetjmp(escape, 0);
    if (!signal)
        form->run(operand, mask);
    return signal;
}

__attribute__((noipa)) static void measured(const struct form *form, char *operand, uint64_t mask)
{
    form->run(operand, mask);
    __asm__ volatile("");
}

static void examine(const struct form *form, char *page, uint64_t mask)
{
    int start = WIDEST, end = 0;
    while (attempt(form, page - start, mask))
        start--;
    while (attempt(form, page + PAGE - end, mask))
        end++;
    measured(form, page, mask);
    printf("%s\t%#lx\t%d\t%d\n", form->text, mask, end ? start : 0, end);
}

int main(void)
{
    static const uint64_t masks[] = {0, 1, 2, 0x68, 0x10100, 0x1230000000000, UINT64_MAX};
    char *page = mmap((char *)PLACE, PAGE, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    struct sigaction action = {.sa_handler = leave, .sa_flags = SA_NODEFER};
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGILL, &action, NULL);
    for (const struct form *form = forms; form->text; form++) {
        bool is_supported = attempt(form, page, 0) != SIGILL;
        for (size_t i = 0; is_supported && i < sizeof masks / sizeof *masks; i++)
            examine(form, page, masks[i]);
    }
    return 0;
}
