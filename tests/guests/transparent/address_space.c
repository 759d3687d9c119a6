// flags: -fno-pie -no-pie
// Addresses that runtimes ask for by number are free, and the heap can grow far.
#include "check.h"

static bool can_map(uintptr_t address, size_t size, int flags)
{
    flags |= MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    uint8_t *pages = mmap((void *)address, size, PROT_NONE, flags, -1, 0);
    if (pages == MAP_FAILED)
        return false;
    uint8_t *last = pages + size - PAGE;
    mprotect(last, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC);
    emit_return(last, 5);
    return run_code(last) == 5 && munmap(pages, size) == 0;
}

int main(void)
{
    check("below the executable", can_map(0x10000, 0x3f0000, MAP_FIXED_NOREPLACE));
    check("MAP_32BIT", can_map(0, 256 << 20, MAP_32BIT));
    check("Go's heap", can_map(0xc000000000, 1ul << 32, MAP_FIXED_NOREPLACE));
    check("AddressSanitizer's shadow", can_map(0x7fff8000, 0x100000000000, MAP_FIXED_NOREPLACE));
    char *heap = sbrk(0);
    bool grew = true;
    for (int i = 0; i < 24 && grew; i++)
        grew = sbrk(64 << 20) == heap + i * (64L << 20);
    check("1.5 GB of brk", grew && heap[(24L << 26) - 1] == 0);
}
