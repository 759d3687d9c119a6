/* pack_paths.c: keep the stored bytes of each path entry, and add up the rest. */
#include "trace/pack.h"
#include "trace/vector.h"

#include <pthread.h>
#include <string.h>

uint8_t *pack_paths_portably(const uint32_t *paths, size_t count, uint8_t *out,
                             struct counts *counts)
{
    struct counts sum = *counts;
    for (size_t i = 0; i < count; i++) {
        uint32_t entry = paths[i];
        memcpy(out, &entry, sizeof entry);
        out += path_entry_size((uint8_t)entry);
        entry = entry & PATH_IS_ID ? 0 : entry;
        sum.instructions += entry & 255;
        sum.loads += entry >> 8 & 255;
        sum.stores += entry >> 16 & 255;
        sum.modifies += entry >> 24 & 127;
        sum.calls += entry >> 31;
    }
    *counts = sum;
    return out;
}

#if HAS_VECTOR_LOOPS
#include <immintrin.h>

#define VECTOR_ENTRIES 8
#define ROUND_ENTRIES ((size_t)256 * VECTOR_ENTRIES) /* before a 16-bit sum could overflow */

/* For four entries, by the low bits and then the high bits of their sizes less 1. */
static uint8_t shuffles[256][16], kept_sizes[256];

static void make_shuffles(void)
{
    for (unsigned index = 0; index < 256; index++)
        for (unsigned entry = 0; entry < 4; entry++) {
            unsigned size = 1 + (index >> entry & 1) + 2 * (index >> (4 + entry) & 1);
            for (unsigned byte = 0; byte < size; byte++)
                shuffles[index][kept_sizes[index]++] = 4 * entry + byte;
        }
}

FOR_VECTOR_CPU SPECIALISED uint8_t *keep_four(uint8_t *out, __m128i entries, unsigned index)
{
    __m128i shuffle = _mm_loadu_si128((const __m128i *)shuffles[index]);
    _mm_storeu_si128((__m128i *)out, _mm_shuffle_epi8(entries, shuffle));
    return out + kept_sizes[index];
}

FOR_VECTOR_CPU SPECIALISED unsigned top_bits(__m256i entries)
{
    return (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(entries));
}

FOR_VECTOR_CPU static uint8_t *pack_round(const uint32_t *paths, size_t count, uint8_t *out,
                                          struct counts *counts)
{
    __m256i even = _mm256_setzero_si256(), odd = even, calls = even;
    for (size_t i = 0; i < count; i += VECTOR_ENTRIES) {
        __builtin_prefetch(paths + i + PREFETCH_DISTANCE / sizeof *paths);
        __m256i entries = _mm256_loadu_si256((const __m256i *)(paths + i));
        __m256i is_id = _mm256_slli_epi32(entries, 24);
        unsigned two = top_bits(is_id), three = two & top_bits(_mm256_slli_epi32(entries, 25));
        unsigned low = two ^ three ^ (three & top_bits(_mm256_slli_epi32(entries, 26)));
        out = keep_four(out, _mm256_castsi256_si128(entries), (low & 15) | (three & 15) << 4);
        out = keep_four(out, _mm256_extracti128_si256(entries, 1), low >> 4 | (three & 0xf0));

        __m256i runs = _mm256_andnot_si256(_mm256_srai_epi32(is_id, 31), entries);
        even = _mm256_add_epi16(even, _mm256_and_si256(runs, _mm256_set1_epi16(255)));
        odd = _mm256_add_epi16(odd, _mm256_srli_epi16(runs, 8));
        calls = _mm256_add_epi32(calls, _mm256_srli_epi32(runs, 31));
    }
    for (int lane = 0; lane < VECTOR_ENTRIES; lane++) {
        uint32_t evens = ((__v8su)even)[lane], odds = ((__v8su)odd)[lane];
        uint32_t called = ((__v8su)calls)[lane];
        counts->instructions += evens & 0xffff;
        counts->stores += evens >> 16;
        counts->loads += odds & 0xffff;
        counts->modifies += (odds >> 16) - 128 * called;
        counts->calls += called;
    }
    return out;
}
#endif

uint8_t *pack_paths(const uint32_t *paths, size_t count, uint8_t *out, struct counts *counts)
{
#if HAS_VECTOR_LOOPS
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_shuffles);
    while (count >= VECTOR_ENTRIES && is_vector_cpu()) {
        size_t round = count < ROUND_ENTRIES ? count - count % VECTOR_ENTRIES : ROUND_ENTRIES;
        out = pack_round(paths, round, out, counts);
        paths += round;
        count -= round;
    }
#endif
    return pack_paths_portably(paths, count, out, counts);
}
