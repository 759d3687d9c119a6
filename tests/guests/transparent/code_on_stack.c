// flags: -z execstack
// Trampolines on an executable stack, in the first thread and in another.
#include "check.h"

static void *sum_of_trampolines(void *unused)
{
    (void)unused;
    uint8_t code[6];
    intptr_t sum = 0;
    for (int i = 1; i <= 100; i++) {
        emit_return(code, i);
        sum += run_code(code);
    }
    return (void *)sum;
}

OPAQUE static intptr_t far_down(void)
{
    volatile char gap[1 << 20];
    gap[0] = 0;
    return (intptr_t)sum_of_trampolines(NULL) + gap[0];
}

int main(void)
{
    check("first thread", (intptr_t)sum_of_trampolines(NULL) == 5050);
    check("where the stack has grown", far_down() == 5050);
    check("second thread", join(start(sum_of_trampolines, 0)) == 5050);
}
