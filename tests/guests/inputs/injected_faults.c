/* Faults that a replay's own memory would not raise: SIGBUS past a file's end, an overflow of the
 * stack, and a rep that gets partway into a protected page. */
#include "digest.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <ucontext.h>

static sigjmp_buf back;
static uint8_t *pages;

static void on_fault(int number, siginfo_t *info, void *context)
{
    const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    fold((uint64_t)number);
    fold((uintptr_t)info->si_addr);
    fold_bytes(registers, sizeof(gregset_t));
    if ((uint8_t *)info->si_addr - pages == PAGE)
        mprotect(pages + PAGE, PAGE, PROT_READ | PROT_WRITE);
    else
        siglongjmp(back, 1);
}

static uint64_t descend(uint64_t depth)
{
    volatile uint8_t frame[PAGE];
    frame[0] = (uint8_t)depth;
    return depth == UINT64_MAX ? 0 : descend(depth + 1) + frame[0];
}

int main(void)
{
    static uint8_t alternate[64 << 10], noise[2 * PAGE];
    sigaltstack(&(stack_t){alternate, 0, sizeof alternate}, NULL);
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGBUS, &action, NULL);

    pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(getrandom(noise, sizeof noise, 0) == sizeof noise);
    mprotect(pages + PAGE, PAGE, PROT_READ);
    void *to = pages + 100;
    const void *from = noise;
    size_t count = PAGE + 500;
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
    fold_bytes(pages, 2 * PAGE);

    int file = memfd_create("short", 0);
    REQUIRE(write(file, noise, 10) == 10);
    for (int shares = 0; shares < 2; shares++) {
        const uint8_t *map = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE,
                                  shares ? MAP_SHARED : MAP_PRIVATE, file, 0);
        if (!sigsetjmp(back, 1))
            fold_bytes(map, 2 * PAGE);
    }
    if (!sigsetjmp(back, 1))
        fold(descend(0));
    return finish();
}
