// The x87 unit names the program's own last instruction, in every form that stores its state.
#include "check.h"

static _Alignas(64) uint8_t area[4096];
static const float one = 1;

// With an error pending, every processor keeps the address and the opcode. Returns that address.
#define SAVE(instruction)                                                                          \
    ({                                                                                             \
        uint64_t place;                                                                            \
        uint16_t division_unmasked = 0x37b;                                                        \
        static const float zero;                                                                   \
        memset(area, 0, sizeof area);                                                              \
        __asm__ volatile("fninit; fldcw %[control]; flds %[one]\n"                                 \
                         "1: fdivs %[zero]; jmp 2f; ud2\n"                                         \
                         "2: " instruction " %[area]; fninit; lea 1b(%%rip), %[place]"             \
                         : [place] "=&r"(place), [area] "+m"(area)                                 \
                         : [control] "m"(division_unmasked), [one] "m"(one), [zero] "m"(zero),     \
                           "a"(3), "d"(0));                                                        \
        place;                                                                                     \
    })

static bool holds(size_t offset, uint64_t value, size_t size)
{
    return !memcmp(area + offset, &value, size);
}

static uint64_t in_frame;

HANDLER(note_frame)
{
    in_frame = ((ucontext_t *)context)->uc_mcontext.fpregs->rip;
    ((ucontext_t *)context)->uc_mcontext.fpregs->swd = 0;
}

int main(void)
{
    bool environment = true, whole = true, legacy = true, extended = true;
    for (int round = 0; round < 3; round++) { // later rounds run linked code
        environment &= holds(12, SAVE("fnstenv"), 4) && holds(18, 0x035, 2);
        whole &= holds(12, SAVE("fnsave"), 4);
        legacy &= holds(8, SAVE("fxsave"), 4) && holds(8, SAVE("fxsave64"), 8);
        extended &= holds(8, SAVE("xsave"), 4) && holds(8, SAVE("xsave64"), 8);
    }
    check("fnstenv", environment);
    check("fnsave", whole);
    check("fxsave", legacy);
    check("xsave", extended);

    on_signal(SIGFPE, note_frame, 0);
    uint64_t place = SAVE("fwait; fnstcw");
    check("a signal's frame", in_frame == place);
}
