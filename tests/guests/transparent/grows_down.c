// PROT_GROWSDOWN reaches the start of its own mapping, and no further.
#include "check.h"

int main(void)
{
    const int all = PROT_READ | PROT_WRITE | PROT_EXEC, private = MAP_PRIVATE | MAP_ANONYMOUS;
    uint8_t *code = mmap(NULL, 1024 * PAGE, all, private, -1, 0), *stack = code + 1000 * PAGE;
    REQUIRE(munmap(code + PAGE, 1023 * PAGE) == 0);
    REQUIRE(mmap(stack, 3 * PAGE, PROT_READ | PROT_WRITE, private | MAP_FIXED | MAP_GROWSDOWN, -1,
                 0) == stack);
    emit_return(code, 1);
    emit_return(stack, 2);

    REQUIRE(mprotect(stack + 2 * PAGE, PAGE, all | PROT_GROWSDOWN) == 0);
    check("its lowest page runs", run_code(stack) == 2);
    REQUIRE(mprotect(stack + 2 * PAGE, PAGE, PROT_NONE | PROT_GROWSDOWN) == 0);
    check("the mapping below still runs", run_code(code) == 1);
}
