// The program owns gs: each thread has its own base, which children and handlers inherit.
#include "check.h"
#include <asm/prctl.h>
#include <sys/syscall.h>

static volatile long in_handler;

static long through_gs(void)
{
    long value;
    __asm__ volatile("mov %%gs:0, %0" : "=r"(value));
    return value;
}

HANDLER(look)
{
    in_handler = through_gs();
}

static void *inherit_then_change(void *unused)
{
    (void)unused;
    static const long own = 20;
    long inherited = through_gs();
    __asm__ volatile("wrgsbase %0" ::"r"(&own));
    return (void *)(inherited + through_gs());
}

int main(void)
{
    static const long first = 1;
    const void *base = &base;
    check("gs starts at 0", !syscall(SYS_arch_prctl, ARCH_GET_GS, &base) && !base);
    syscall(SYS_arch_prctl, ARCH_SET_GS, &first);
    check("threads", join(start(inherit_then_change, 0)) == 21 && through_gs() == 1);
    on_signal(SIGUSR1, look, 0);
    raise(SIGUSR1);
    check("handlers", in_handler == 1);
    pid_t child = fork();
    if (child == 0)
        _exit((int)through_gs());
    check("children", wait_for(child) == 1);

    long result = SYS_getpid, kept;
    __asm__ volatile(
        "rdfsbase %%rbx; xor %k1, %k1; wrfsbase %1; syscall; rdfsbase %1; wrfsbase %%rbx"
        : "+a"(result), "=&d"(kept)::"rbx", "rcx", "r11");
    check("running with no fs base", result == getpid() && kept == 0);
}
