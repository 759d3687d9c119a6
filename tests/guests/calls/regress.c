/* Work that is mostly inlined. With -DEXTRA=30, `checksum` does 30% more, and the whole run 3%. */
#include <stdio.h>

#ifndef EXTRA
#define EXTRA 0
#endif

static volatile unsigned sink;

static inline unsigned scramble(unsigned value)
{
    return value * 2654435761U ^ value >> 7;
}

static inline __attribute__((always_inline)) void churn(unsigned rounds)
{
    for (unsigned i = 0; i < rounds; i++)
        sink = scramble(sink); /* the hot line */
}

__attribute__((noinline)) void compress(void)
{
    churn(900000);
}

__attribute__((noinline)) void checksum(void)
{
    churn(1000 * (100 + EXTRA));
}

static inline __attribute__((always_inline)) void both(void)
{
    compress();
    checksum();
}

int main(void)
{
    unsigned (*volatile called)(unsigned) = scramble;
    both();
    return printf("%u\n", called(sink)) < 0;
}
