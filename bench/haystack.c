/* haystack.c: write `needle` once, then sort numbers for about as many instructions as asked.
 * The needle lies next to data that is written all the time. A second argument asks for a heap of
 * that many MiB, in which every page is written again and again. */
#include <stdlib.h>

enum { COUNT = 10000, INSTRUCTIONS_PER_ROUND = 3720000, PAGES_PER_ROUND = 100, PAGE = 4096 };

static volatile int rounds_done;
volatile int needle;
static int numbers[COUNT];

__attribute__((noinline)) static void plant(void)
{
    needle = 42;
}

__attribute__((noinline)) static void finish_line(void)
{
    rounds_done = 0;
}

static int ascending(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

int main(int argc, char **argv)
{
    long rounds = argc > 1 ? atol(argv[1]) / INSTRUCTIONS_PER_ROUND : 0;
    size_t pages = argc > 2 ? (size_t)atol(argv[2]) << 8 : 0, page = 0;
    volatile char *heap = calloc(pages + 1, PAGE);
    plant();
    for (; rounds_done < rounds; rounds_done++) {
        for (int i = 0; i < COUNT; i++)
            numbers[i] = (int)random();
        qsort(numbers, COUNT, sizeof *numbers, ascending);
        for (int i = 0; pages && i < PAGES_PER_ROUND; i++)
            heap[page++ % pages * PAGE]++;
    }
    finish_line();
    free((void *)heap);
    return 0;
}
