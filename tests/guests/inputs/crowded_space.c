/* Mappings wherever the kernel might put a replayer's own program, heap, libraries and stack. */
#include "digest.h"

#include <sys/mman.h>

static void occupy(uint64_t start, uint64_t end, uint64_t step)
{
    for (uint64_t address = start; address < end; address += step) {
        uint64_t *place =
            mmap((void *)address, step / 2, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0);
        if (place != MAP_FAILED)
            fold(*place = (uintptr_t)place);
    }
}

int main(void)
{
    occupy(0x10000, 0x1000000, 1 << 20);
    occupy(0x550000000000, 0x570000000000, 1ULL << 34);
    occupy(0x7e0000000000, 0x800000000000, 1ULL << 34);
    return finish();
}
