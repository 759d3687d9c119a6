/* What the processor's model and settings decide: approximations, undefined flags, control
 * registers, the rights of protection keys, and inputs that it refuses to give. */
#include "digest.h"

#include <cpuid.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <ucontext.h>
#include <x86intrin.h>

static volatile int refusals;

/* Each of the refused instructions takes three bytes. */
static void skip_instruction(int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    fold((uint64_t)number);
    fold((uint64_t)info->si_code);
    fold_bytes(registers, sizeof(gregset_t));
    registers[REG_RIP] += 3;
    refusals++;
}

static void approximate(uint64_t seed)
{
    __m128 estimate =
        _mm_add_ps(_mm_rcp_ps(_mm_set1_ps((float)seed)), _mm_rsqrt_ps(_mm_set1_ps((float)seed)));
    long double sine = seed;
    uint64_t flags;
    __asm__ volatile("fsin" : "+t"(sine));
    __asm__ volatile("imul %0, %0; lahf" : "+r"(seed), "=a"(flags) : : "cc");
    fold_bytes(&estimate, sizeof estimate);
    fold_bytes(&sine, 10);
    fold(flags & 0xff00);
}

static void read_controls(void)
{
    unsigned a, b, c, d, limit = 0;
    __asm__ volatile("lsl %1, %0" : "+r"(limit) : "r"(0x7b) : "cc");
    fold(limit);
    __cpuid_count(0xd, 1, a, b, c, d);
    for (unsigned which = 0, last = a >> 2 & 1; which <= last; which++) {
        __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(which));
        fold(a);
    }
}

static void fold_rights(int key)
{
    fold((uint64_t)pkey_get(key));
}

static int key;

static void on_signal(int number)
{
    (void)number;
    fold_rights(key);
    pkey_set(key, 0);
}

int main(void)
{
    approximate(nanoseconds());
    read_controls();
    if ((key = pkey_alloc(0, PKEY_DISABLE_WRITE)) > 0) {
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
        raise(SIGUSR1);
        REQUIRE(pkey_get(key) == PKEY_DISABLE_WRITE);
        fold_rights(key);
    }

    sigaction(SIGSEGV,
              &(struct sigaction){.sa_sigaction = skip_instruction, .sa_flags = SA_SIGINFO}, NULL);
    __asm__ volatile("xgetbv" : : "c"(99) : "rax", "rdx", "memory");
    prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
    __asm__ volatile("rdtscp" : : : "rax", "rcx", "rdx", "memory");
    prctl(PR_SET_TSC, PR_TSC_ENABLE);
    REQUIRE(refusals == 2);
    fold(__rdtsc());
    return finish();
}
