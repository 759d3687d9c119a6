/* cache_level.c: use many lines at once.
 *
 * Most uses are of their set's latest line. They hit and change nothing, and are sifted out first.
 * Where another line lies in its set cannot be predicted, so the usual numbers of ways get vector
 * code without a branch. */
#include "analysis/cache/cache_level.h"

enum { HOST_LINE = 64, GROUP = 64 /* lines, which have a bit each */ };

#define SPECIALISED static inline __attribute__((always_inline))

/* Lines of one set agree in these bits, whatever the number of sets. */
static uint64_t sifting_mask(const struct cache_level *level)
{
    return (level->sets & -level->sets) - 1;
}

void cache_level_init(struct cache_level *level, struct cache_shape shape)
{
    *level = (struct cache_level){0};
    if (!shape.size)
        return;
    level->lines = g_aligned_alloc0(shape.size / shape.line, sizeof(uint64_t), HOST_LINE);
    level->sets = shape.size / shape.line / shape.ways;
    level->latest = g_new0(uint64_t, sifting_mask(level) + 1);
    level->ways = shape.ways;
    level->line_bits = __builtin_ctzll(shape.line);
}

void cache_level_clear(struct cache_level *level)
{
    g_aligned_free(level->lines);
    g_free(level->latest);
}

void cache_level_take_over(const struct cache_level *level, const struct cache_level *from)
{
    for (size_t i = from->sets * from->ways; i-- > 0;)
        if (from->lines[i]) {
            cache_level_use(level, from->lines[i]);
            from->latest[from->lines[i] & sifting_mask(from)] = 0;
            from->lines[i] = 0;
        }
}

/* Returns a bit for each line that is not the latest. A load may have to wait for the address of
 * each earlier store, so several lines are read before any is stored. */
SPECIALISED uint64_t sift(uint64_t *latest, uint64_t mask, const uint64_t *lines, size_t count)
{
    uint64_t kept = 0;
    for (size_t done = 0; done < count; done += CACHE_LINES_PADDING) {
        uint64_t some[CACHE_LINES_PADDING], bits = 0;
#pragma GCC unroll 8
        for (size_t i = 0; i < CACHE_LINES_PADDING; i++)
            some[i] = lines[done + i];
#pragma GCC unroll 8
        for (size_t i = 0; i < CACHE_LINES_PADDING; i++) {
            bits |= (uint64_t)(latest[some[i] & mask] != some[i]) << i;
            latest[some[i] & mask] = some[i];
        }
        kept |= bits << done;
    }
    return kept;
}

/* Returns whether it missed. */
typedef bool set_update(uint64_t *set, unsigned ways, uint64_t line);

SPECIALISED bool update_set(uint64_t *set, unsigned ways, uint64_t line)
{
    return cache_set_use(set, ways, line) != line;
}

SPECIALISED size_t use_all(const struct cache_level *level, const uint64_t *lines, size_t count,
                           struct line_miss *missed, unsigned ways, set_update *update)
{
    const struct cache_level cache = *level; /* a copy stays in registers */
    struct line_miss *next = missed;
    for (size_t done = 0; done < count; done += GROUP) {
        const uint64_t *group = lines + done;
        /* Results gather in a register. Storing each where the last left off would chain them. */
        uint64_t kept = sift(cache.latest, sifting_mask(&cache), group, MIN(count - done, GROUP));
        uint64_t misses = 0, oldest[GROUP];
        for (uint64_t left = kept; left; left &= left - 1) {
            size_t i = __builtin_ctzll(left);
            uint64_t line = group[i];
            uint64_t *set = cache.lines + cache_set_of(line, cache.sets) * ways;
            oldest[i] = set[ways - 1];
            misses |= left & -left & -(uint64_t)update(set, ways, line);
        }
        for (; misses; misses &= misses - 1) {
            size_t i = __builtin_ctzll(misses);
            *next++ = (struct line_miss){done + i, oldest[i]};
        }
    }
    return (size_t)(next - missed);
}

#ifdef __x86_64__
#include <immintrin.h>

#define WITH_AVX2 __attribute__((target("avx2,bmi,bmi2")))
enum { LANES = 4, MOST_VECTOR_WAYS = 16 };

SPECIALISED WITH_AVX2 bool update_set_in_vectors(uint64_t *set, unsigned ways, uint64_t line)
{
    /* From element 15 - N on, this marks the ways up to N. */
    static const int64_t marks[2 * MOST_VECTOR_WAYS] = {[0 ... MOST_VECTOR_WAYS - 1] = -1};
    __m256i *vectors = (__m256i *)set, carried = _mm256_set1_epi64x((int64_t)line);
    unsigned found = 0;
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
    return !found;
}

static WITH_AVX2 size_t use_all_in_vectors(const struct cache_level *level, const uint64_t *lines,
                                           size_t count, struct line_miss *missed)
{
    switch (level->ways) {
    case 4:
        return use_all(level, lines, count, missed, 4, update_set_in_vectors);
    case 8:
        return use_all(level, lines, count, missed, 8, update_set_in_vectors);
    case 12:
        return use_all(level, lines, count, missed, 12, update_set_in_vectors);
    default:
        return use_all(level, lines, count, missed, 16, update_set_in_vectors);
    }
}
#endif

size_t cache_level_use_all(const struct cache_level *level, uint64_t *lines, size_t count,
                           struct line_miss *missed)
{
    for (size_t i = 0; count && i < CACHE_LINES_PADDING; i++)
        lines[count + i] = lines[count - 1]; /* which is then the latest */
#ifdef __x86_64__
    if (level->ways % LANES == 0 && level->ways <= MOST_VECTOR_WAYS &&
        __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
        return use_all_in_vectors(level, lines, count, missed);
#endif
    return use_all(level, lines, count, missed, level->ways, update_set);
}
