// flags: -O1 -mavx2
/* Functions for a debugger to call, arithmetic in every kind of register, and a long wait between
 * a bad store and its discovery. The argument is the number of rounds, in thousands. */
#include <immintrin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KEPT __attribute__((used, noipa))

int counter = 5;
long limit = 100;
static unsigned long *cells;

KEPT int bump(int by)
{
    return counter += by;
}

KEPT const char *joined(const char *first, const char *second)
{
    static char text[64];
    snprintf(text, sizeof text, "%s+%s", first, second);
    return text;
}

KEPT double halved(double number)
{
    return number / 2;
}

KEPT int asks_the_kernel(void)
{
    return getppid();
}

KEPT int faults(const int *pointer)
{
    return *pointer;
}

KEPT long double mix(int seed)
{
    long double sum = 0;
    __m256d wide = _mm256_set_pd(1, 2, 3, seed);
    for (int i = 1; i < seed; i++) {
        wide = _mm256_add_pd(wide, _mm256_mul_pd(wide, wide));
        sum += (i & 1 ? wide[3] : -wide[2]) / (long double)(i - seed);
    }
    return sum;
}

KEPT void churn(unsigned long rounds, size_t count)
{
    for (unsigned long i = 0; i < rounds; i++)
        cells[i * 521 % count] += i; /* churn */
}

/* Writes all around three bytes, which it changes rarely, and once back to what they were. */
struct {
    char before[7], watched[3], after[6];
} crowded __attribute__((aligned(16)));

KEPT void jostle(void)
{
    for (int i = 1; i <= 9000; i++) {
        *(volatile char *)&crowded.before[6] = *(volatile char *)&crowded.after[0] = (char)i;
        if (i % 1500 == 0)
            *(volatile char *)&crowded.watched[i / 1500 % 3] ^= 1; /* rare store */
    }
}

KEPT void finished(void)
{
}

int main(int argc, char **argv)
{
    size_t count = (argc > 2 ? strtoul(argv[2], NULL, 10) : 16) << 17; /* MiB of cells */
    cells = calloc(count, sizeof *cells);
    jostle();
    mix(5);
    limit = 7; /* early store */
    churn(argc > 1 ? strtoul(argv[1], NULL, 10) * 1000 : 0, count);
    finished();
    return counter - 5;
}
