#include "analysis/cache/miss_curve.h"

#include "analysis/cache/cache_level.h"

enum { MOST_SIZE = 64 << 20 };

struct larger_cache {
    uint64_t sets;
    uint64_t *spares; /* room for `ways` in each set, oldest first; 0 is an empty way */
    uint16_t *shared; /* for each set, how many of its lines the smaller cache holds */
};

struct larger_caches {
    unsigned ways, count;
    struct larger_cache all[MISS_CURVE_MOST_POINTS];
};

static unsigned larger_size_count(struct cache_shape smallest)
{
    return g_bit_storage(MAX(MOST_SIZE / smallest.size, 1)) - 1;
}

struct larger_caches *larger_caches_new(struct cache_shape smallest)
{
    struct larger_caches *caches = g_new(struct larger_caches, 1);
    caches->ways = smallest.ways;
    caches->count = larger_size_count(smallest);
    for (unsigned i = 0; i < caches->count; i++) {
        uint64_t sets = smallest.size / smallest.ways / smallest.line << (i + 1);
        caches->all[i] = (struct larger_cache){sets, g_new0(uint64_t, sets * smallest.ways),
                                               g_new0(uint16_t, sets)};
    }
    return caches;
}

void larger_caches_free(struct larger_caches *caches)
{
    for (unsigned i = 0; caches && i < caches->count; i++) {
        g_free(caches->all[i].spares);
        g_free(caches->all[i].shared);
    }
    g_free(caches);
}

/* The smaller cache has taken the line and given up the victim. Returns what leaves the spares:
 * the line itself if this cache had it, or else its own victim. */
static uint64_t exchange(const struct larger_cache *cache, unsigned ways, uint64_t line,
                         uint64_t victim)
{
    if (victim) {
        uint64_t set = cache_set_of(victim, cache->sets);
        cache->spares[set * ways + ways - cache->shared[set]--] = victim;
    }
    uint64_t set = cache_set_of(line, cache->sets), *spares = cache->spares + set * ways;
    /* Closes up from the newest end, as far as the line or else over the oldest. */
    uint64_t removed = 0;
    for (unsigned way = ways - cache->shared[set]++; way-- > 0 && removed != line;) {
        uint64_t newer = removed;
        removed = spares[way];
        spares[way] = newer;
    }
    return removed;
}

unsigned larger_caches_use(struct larger_caches *caches, uint64_t line, uint64_t victim)
{
    unsigned missed = 0;
    while (missed < caches->count &&
           (victim = exchange(&caches->all[missed], caches->ways, line, victim)) != line)
        missed++;
    return missed + 1;
}

struct miss_curve miss_curve_of(struct cache_shape smallest, uint64_t accesses,
                                const uint64_t reached[MISS_CURVE_MOST_POINTS + 1])
{
    struct miss_curve curve = {smallest.ways, smallest.line, accesses,
                               .count = larger_size_count(smallest) + 1};
    uint64_t misses = 0;
    for (unsigned i = curve.count; i-- > 0;)
        curve.points[i] = (struct miss_curve_point){smallest.size << i, misses += reached[i + 1]};
    return curve;
}
