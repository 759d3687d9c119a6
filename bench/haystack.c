/* haystack.c: write `needle` once, then sort numbers for about as many instructions as asked.
 * The needle lies next to data that is written all the time. */
#include <stdlib.h>

enum { COUNT = 10000, INSTRUCTIONS_PER_ROUND = 3720000 };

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
    plant();
    for (; rounds_done < rounds; rounds_done++) {
        for (int i = 0; i < COUNT; i++)
            numbers[i] = (int)random();
        qsort(numbers, COUNT, sizeof *numbers, ascending);
    }
    finish_line();
    return 0;
}
