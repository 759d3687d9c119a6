// A program that sets the trap flag gets a SIGTRAP after each of its own instructions.
#include "check.h"

extern const char first_step[], second_step[], last_step[];
static volatile greg_t seen[16];
static volatile int steps, stop_at;

HANDLER(note_step)
{
    if (info->si_code == TRAP_TRACE && steps < 16)
        seen[steps++] = REG(context, RIP);
    if (steps == stop_at)
        REG(context, EFL) &= ~0x100;
}

OPAQUE static long step_through(void)
{
    long flags;
    __asm__ volatile("lea -128(%%rsp), %%rsp; pushf; pushf; orq $0x100, (%%rsp); popf; nop\n"
                     "first_step: jmp 1f; ud2\n"
                     "1: second_step: pushf; pop %0; popf\n"
                     "last_step: lea 128(%%rsp), %%rsp"
                     : "=r"(flags)::"memory", "cc");
    return flags;
}

int main(void)
{
    on_signal(SIGTRAP, note_step, 0);
    check("pushf shows the flag", step_through() & 0x100);
    check("one trap for each instruction", steps == 5);
    check("each at the next address", seen[0] == (greg_t)first_step &&
                                          seen[1] == (greg_t)second_step &&
                                          seen[4] == (greg_t)last_step);
    steps = 0;
    stop_at = 2;
    check("a handler can clear it", !(step_through() & 0x100) && steps == 2);
}
