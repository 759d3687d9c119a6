/* cache_ways.c: look lines up in their sets, and move them to the front.
 *
 * Where a line lies in its set cannot be predicted, so the usual numbers of ways get vector code
 * without a branch. Both forms keep a set in the same order. */
#include "analysis/cache/cache_level.h"

#include <glib.h>

enum { GROUP_USES = 64 };

#define SPECIALISED static inline __attribute__((always_inline))

/* Returns the way that held the line, or `ways`. */
typedef unsigned set_update(uint64_t *set, uint64_t line, unsigned ways);

SPECIALISED unsigned update_set(uint64_t *set, uint64_t line, unsigned ways)
{
    uint64_t moved = line;
    for (unsigned way = 0; way < ways; way++) {
        uint64_t held = set[way];
        set[way] = moved;
        if (held == line)
            return way;
        moved = held;
    }
    return ways;
}

SPECIALISED size_t use_lines(const struct cache_level *level, const struct line_use *uses,
                             size_t count, struct line_miss *missed, unsigned ways,
                             set_update *update)
{
    uint64_t *lines = level->lines, set_mask = level->set_mask;
    struct line_miss *next = missed;
    for (size_t done = 0; done < count; done += GROUP_USES) {
        const struct line_use *group = uses + done;
        /* Results gather in a register. Storing each where the last left off would chain them. */
        uint64_t missed_bits = 0, bit = 1, oldest[GROUP_USES];
        for (size_t i = 0, end = MIN(count - done, GROUP_USES); i < end; i++, bit <<= 1) {
            uint64_t *set = lines + (group[i].line & set_mask) * ways;
            oldest[i] = set[ways - 1];
            missed_bits |= bit & -(uint64_t)(update(set, group[i].line, ways) == ways);
        }
        for (; missed_bits; missed_bits &= missed_bits - 1) {
            unsigned i = __builtin_ctzll(missed_bits);
            *next++ = (struct line_miss){group[i].line, group[i].origin, oldest[i]};
        }
    }
    return (size_t)(next - missed);
}

#ifdef __x86_64__
#include <immintrin.h>

#define WITH_AVX2 __attribute__((target("avx2")))
enum { LANES = 4, MOST_VECTOR_WAYS = 16 };

SPECIALISED WITH_AVX2 unsigned update_set_in_vectors(uint64_t *set, uint64_t line, unsigned ways)
{
    /* From element 15 - N on, this marks the ways up to N. */
    static const int64_t marks[2 * MOST_VECTOR_WAYS] = {[0 ... MOST_VECTOR_WAYS - 1] = -1};
    __m256i *vectors = (__m256i *)set, carried = _mm256_set1_epi64x((int64_t)line);
    unsigned found = 1U << ways;
#pragma GCC unroll 4
    for (unsigned i = 0; i < ways / LANES; i++)
        found |= _mm256_movemask_pd((__m256d)_mm256_cmpeq_epi64(vectors[i], carried)) << LANES * i;
    const int64_t *moves = marks + MOST_VECTOR_WAYS - 1 - __builtin_ctz(found | 1U << (ways - 1));
#pragma GCC unroll 4
    for (unsigned i = 0; i < ways / LANES; i++) {
        __m256i rotated = _mm256_permute4x64_epi64(vectors[i], _MM_SHUFFLE(2, 1, 0, 3));
        vectors[i] = _mm256_blendv_epi8(vectors[i], _mm256_blend_epi32(rotated, carried, 3),
                                        _mm256_loadu_si256((const __m256i *)moves + i));
        carried = rotated;
    }
    return __builtin_ctz(found);
}

static WITH_AVX2 size_t use_lines_in_vectors(const struct cache_level *level,
                                             const struct line_use *uses, size_t count,
                                             struct line_miss *missed)
{
    if (level->ways == 8)
        return use_lines(level, uses, count, missed, 8, update_set_in_vectors);
    if (level->ways == 12)
        return use_lines(level, uses, count, missed, 12, update_set_in_vectors);
    return use_lines(level, uses, count, missed, 16, update_set_in_vectors);
}
#endif

size_t cache_level_use(const struct cache_level *level, const struct line_use *uses, size_t count,
                       struct line_miss *missed)
{
#ifdef __x86_64__
    if ((level->ways == 8 || level->ways == 12 || level->ways == 16) &&
        __builtin_cpu_supports("avx2"))
        return use_lines_in_vectors(level, uses, count, missed);
#endif
    return use_lines(level, uses, count, missed, level->ways, update_set);
}
