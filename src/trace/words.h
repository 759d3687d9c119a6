/* words.h: the code for logged words: each is stored as its difference from its slot's last. */
#pragma once

#include "trace/bytes.h"

#define WORD_MAX_SIZE 9

/* The first byte's lowest set bit gives the size, so neither direction loops over bytes.
 * Both touch up to WORD_MAX_SIZE bytes. `wide` is for differences that may need all 64 bits. */

static inline uint8_t *word_put(uint8_t *out, int64_t difference, bool wide)
{
    uint64_t value = zigzag(difference);
    if (wide && value >> 56) {
        *out = 0;
        memcpy(out + 1, &value, 8);
        return out + 9;
    }
    unsigned extra = (unsigned)(63 - __builtin_clzll(value | 1)) * 37 >> 8; /* divided by 7 */
    value = (value * 2 + 1) << extra;
    memcpy(out, &value, 8);
    return out + extra + 1;
}

static inline int64_t word_get(const uint8_t **in, bool wide)
{
    uint64_t value;
    memcpy(&value, *in, 8);
    if (wide && !(uint8_t)value) {
        memcpy(&value, *in + 1, 8);
        *in += 9;
        return unzigzag(value);
    }
    if (__builtin_expect(!(uint8_t)value, 0)) {
        *in += 8;
        return unzigzag(value >> 8);
    }
    static const uint64_t masks[] = {~0ULL >> 56, ~0ULL >> 48, ~0ULL >> 40, ~0ULL >> 32,
                                     ~0ULL >> 24, ~0ULL >> 16, ~0ULL >> 8,  ~0ULL};
    size_t extra = (unsigned)__builtin_ctzll(value);
    *in += extra + 1;
    return unzigzag((value & masks[extra]) >> extra >> 1);
}
