/* Saves and restores the vector state in each layout, with masks known only at run time. Prints the
 * area's address, then for each save how far the processor wrote. */
#include <cpuid.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define UNWRITTEN 0x5a
#define HEADER_END 576

static _Alignas(64) uint8_t area[3072];

/* The processor may skip a component in its initial state, so the last register of each is set. */
#define SAVE_AND_RESTORE(save, mask)                                                               \
    __asm__ volatile("vpcmpeqd %%ymm15, %%ymm15, %%ymm15\n"                                        \
                     "test $0xe0, %%eax; jz 1f\n"                                                  \
                     "kxnorw %%k7, %%k7, %%k7\n"                                                   \
                     "vpternlogd $0xff, %%zmm15, %%zmm15, %%zmm15\n"                               \
                     "vpternlogd $0xff, %%zmm31, %%zmm31, %%zmm31\n"                               \
                     "1: " save " %0; xrstor %0"                                                   \
                     : "+m"(area)                                                                  \
                     : "a"(mask), "d"(0)                                                           \
                     : "xmm15", "cc")

__attribute__((noipa)) static void save_and_restore(unsigned mask, int compacts)
{
    memset(area, UNWRITTEN, sizeof area);
    memset(area, 0, HEADER_END);
    if (compacts)
        SAVE_AND_RESTORE("xsavec", mask);
    else
        SAVE_AND_RESTORE("xsave", mask);
    size_t end = sizeof area;
    while (area[end - 1] == UNWRITTEN)
        end--;
    printf("%zu\n", end);
}

int main(void)
{
    static const unsigned masks[] = {0x03, 0x07, 0x27, 0x46, 0x86, 0xe7};
    unsigned features, unused;
    __cpuid_count(0xd, 1, features, unused, unused, unused);
    printf("%p\n", (void *)area);
    for (size_t i = 0; i < sizeof masks / sizeof *masks; i++)
        for (int compacts = 0; compacts <= !!(features & bit_XSAVEC); compacts++)
            if (masks[i] < 8 || __builtin_cpu_supports("avx512f"))
                save_and_restore(masks[i], compacts);
    return 0;
}
