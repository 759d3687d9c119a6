// Code may use rsp for anything, and nothing below rsp changes unless the program changes it.
#include "check.h"
#include <sys/syscall.h>

static volatile int ticks;

HANDLER(tick)
{
    ticks++;
}

int main(void)
{
    use_altstack();
    on_signal(SIGALRM, tick, SA_ONSTACK);
    alarm_every(1000);
    long sum;
    __asm__ volatile(
        "mov %%rsp, %%rbx; xor %%esp, %%esp; mov $3000000, %%edx; lea 2f(%%rip), %%rsi\n"
        "1: add %%rdx, %%rsp; jmp *%%rsi; 2: dec %%edx; jnz 1b\n"
        "3: mov %2, %%eax; syscall; cmpl $3, %1; jl 3b\n"
        "mov %%rsp, %%rax; mov %%rbx, %%rsp"
        : "=&a"(sum)
        : "m"(ticks), "i"(SYS_getppid)
        : "rbx", "rcx", "rdx", "rsi", "r11");
    alarm_every(0);
    check("rsp as an accumulator", sum == 3000000L * 3000001 / 2);

    uint8_t *stack = map_pages(16, PROT_READ | PROT_WRITE);
    __asm__ volatile("xchg %0, %%rsp; mov %1, %%eax; syscall; cpuid; rdtsc; xchg %0, %%rsp"
                     :
                     : "S"(stack + 16 * PAGE), "i"(SYS_getppid)
                     : "rax", "rbx", "rcx", "rdx", "r11", "memory");
    check("nothing is written below rsp", !stack[0] && !memcmp(stack, stack + 1, 16 * PAGE - 1));
}
