/* Uses xsave areas that are not as large as their masks say. Prints the area's address, then the
 * size of each access to it. Fails if the processor lacks what the case needs. */
#include <cpuid.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define PAGE 4096
#define LAYOUT 520
#define HEADER_END 576
#define AVX_END (HEADER_END + 256)
enum { SSE = 2, AVX = 4 };

#define ON_AREA(instruction, area, mask)                                                           \
    __asm__ volatile(instruction " (%0)" : : "r"(area), "a"(mask), "d"(0) : "memory")

/* The area has a place for the upper halves, but holds none, so xrstor does not touch it. */
__attribute__((noipa)) static void unmapped_end(uint8_t *area)
{
    ON_AREA("xsavec", area, SSE);
    area[LAYOUT] |= AVX;
    ON_AREA("xrstor", area, SSE | AVX);
}

__attribute__((noipa)) static void fewer_components(uint8_t *area, unsigned last)
{
    ON_AREA("xsavec", area, SSE | AVX | last);
    ON_AREA("xrstor", area, SSE);
    ON_AREA("xrstor", area, AVX);
    ON_AREA("xrstor", area, last); /* which lies behind AVX, though that is not asked for */
}

int main(int argc, char **argv)
{
    uint8_t *page = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    munmap(page + PAGE, PAGE);
    if (argc > 1 && !strcmp(argv[1], "unmapped_end")) {
        unmapped_end(page + PAGE - HEADER_END);
        printf("%p %d %d\n", page + PAGE - HEADER_END, HEADER_END, HEADER_END);
        return 0;
    }
    unsigned enabled, size, unused;
    __asm__("xgetbv" : "=a"(enabled), "=d"(unused) : "c"(0));
    unsigned later = enabled & (1 << 5 | 1 << 9); /* the mask registers, or the protection keys */
    if (!later)
        return 1;
    __cpuid_count(0xd, __builtin_ctz(later), size, unused, unused, unused);
    fewer_components(page, later & -later);
    printf("%p %u %d %d %u\n", page, AVX_END + size, HEADER_END, AVX_END, AVX_END + size);
    return 0;
}
