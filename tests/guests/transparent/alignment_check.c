// Aligned code runs with the alignment-check flag set, as when the JVM probes the processor.
#include "check.h"

#define ALIGNMENT_CHECK 0x40000

int main(void)
{
    long flags;
    __asm__ volatile("sub $128, %%rsp; pushf; pushf; orq %1, (%%rsp); popf\n"
                     "mov $100000, %%ecx; lea 2f(%%rip), %%rdx\n"
                     "1: pushf; pop %0; jmp *%%rdx; 2: dec %%ecx; jnz 1b\n"
                     "popf; add $128, %%rsp"
                     : "=&r"(flags)
                     : "i"(ALIGNMENT_CHECK)
                     : "rcx", "rdx", "memory");
    check("the flag stays set", flags & ALIGNMENT_CHECK);
}
