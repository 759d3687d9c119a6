/* random.h: seeded choices for the property tests. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

static inline unsigned random_below(GRand *random, unsigned bound)
{
    return g_rand_int_range(random, 0, (int)bound);
}

static inline bool one_in(GRand *random, unsigned count)
{
    return random_below(random, count) == 0;
}

/* Every width is as likely as any other, and so is either sign. */
static inline uint64_t random_number(GRand *random)
{
    uint64_t bits = (uint64_t)g_rand_int(random) << 32;
    bits |= g_rand_int(random);
    bits >>= random_below(random, 64);
    return one_in(random, 2) ? bits : ~bits;
}

static inline void random_bytes(GRand *random, void *into, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)into)[i] = g_rand_int(random);
}
