// Indirect branches to many targets, which share their low 16 or their low 32 address bits.
#include "check.h"

static bool all_return_their_number(size_t count, size_t spacing)
{
    uint8_t *code =
        mmap(NULL, count * spacing, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    REQUIRE(code != MAP_FAILED);
    size_t group = spacing < PAGE ? count : 1;
    for (size_t first = 0; first < count; first += group) {
        mprotect(code + first * spacing, group * 8, PROT_READ | PROT_WRITE);
        for (size_t i = first; i < first + group; i++)
            emit_return(code + i * spacing, (int)i);
        mprotect(code + first * spacing, group * 8, PROT_READ | PROT_EXEC);
    }
    bool right = true;
    for (size_t call = 0; call < 3 * count; call++)
        right &= run_code(code + call % count * spacing) == (int)(call % count);
    return right;
}

int main(void)
{
    check("100,000 targets", all_return_their_number(100000, 8));
    check("64 KB apart", all_return_their_number(300, 1 << 16));
    check("4 GB apart", all_return_their_number(8, 1ul << 32));
}
