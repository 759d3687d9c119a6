// endless_jit ROUNDS wx|rwx: replaces a page of 512 functions ROUNDS times and runs each once.
#include "check.h"

int main(int argc __attribute__((unused)), char **argv)
{
    bool flips = !strcmp(argv[2], "wx"), right = true;
    uint8_t *code = map_pages(1, PROT_READ | PROT_WRITE | PROT_EXEC);
    for (int round = atoi(argv[1]); round > 0; round--) {
        if (flips)
            mprotect(code, PAGE, PROT_READ | PROT_WRITE);
        for (int offset = 0; offset < PAGE; offset += 8)
            emit_return(code + offset, round + offset);
        if (flips)
            mprotect(code, PAGE, PROT_READ | PROT_EXEC);
        for (int offset = 0; offset < PAGE; offset += 8)
            right &= run_code(code + offset) == round + offset;
    }
    return !right;
}
