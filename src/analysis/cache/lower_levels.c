#include "analysis/cache/lower_levels.h"

enum { PREFETCH_DISTANCE = 4 }; /* in misses */

static inline bool misses_in(const struct cache_level *cache, const struct miss *miss)
{
    uint64_t space = miss->line >> CACHE_SPACE_SHIFT << CACHE_SPACE_SHIFT;
    uint64_t line = miss->address >> cache->line_bits | space;
    uint64_t *set = cache_level_set(cache, line);
    bool missed = G_UNLIKELY(*set != line) && cache_set_use(set, cache->ways, line) != line;
    if (G_UNLIKELY((miss->address ^ (miss->address + miss->size - 1)) >> cache->line_bits))
        missed |= cache_level_use(cache, line + 1) != line + 1;
    return missed;
}

/* Whether the access has just been counted, for its first line. */
static inline bool is_second_line(const struct miss *miss, const struct miss *first_in_list)
{
    return miss > first_in_list && G_UNLIKELY(miss[-1].position == miss->position) &&
           miss[-1].address == miss->address && miss[-1].line + 1 == miss->line &&
           miss[-1].victim != miss[-1].line;
}

/* An access with two lines counts once, as far as either of them gets. */
static void extend_curve(struct lower_levels *lower, const struct miss *miss, bool is_second)
{
    uint64_t *reached = lower->reached[miss->part];
    unsigned sizes = larger_caches_use(lower->larger, miss->line, miss->victim);
    if (is_second) {
        reached[lower->latest_reached]--;
        sizes = MAX(sizes, lower->latest_reached);
    }
    reached[lower->latest_reached = sizes]++;
}

static inline void add_misses(struct cache_counts *counts, enum cache_traffic traffic,
                              enum cache_name first, bool in_l2, bool in_last)
{
    counts->misses[first][traffic]++;
    if (in_l2)
        counts->misses[CACHE_L2][traffic]++;
    if (in_last)
        counts->misses[CACHE_LL][traffic]++;
}

static ff_status find_data(const struct lower_levels *lower, const struct miss *miss,
                           struct cache_counts **counts, ff_error *error)
{
    *counts = cache_data_of_code(lower->data, miss->part);
    if (miss->traffic == CACHE_FETCH)
        return FF_OK;
    const ff_thread *thread = ff_trace_thread(lower->view->trace, miss->thread);
    return cache_data_find(lower->data, miss->part, thread, miss->position, miss->address, counts,
                           error);
}

/* Takes the misses of one cache from `*next` on, as far as they lie before a position. */
static ff_status settle_until(struct lower_levels *lower, enum cache_name name,
                              const struct miss_list *list, size_t *next, uint64_t before,
                              ff_error *error)
{
    /* Copies stay in registers. A TLB's misses go no further. */
    const struct cache_level l2 = lower->caches[CACHE_L2], last = lower->caches[CACHE_LL];
    bool has_l2 = l2.lines && name != CACHE_DTLB, has_last = last.lines && name != CACHE_DTLB;
    bool has_curve = lower->larger && name == CACHE_D1, has_data = lower->data;
    struct miss *first = list->items, *miss = first + *next, *end = first + list->count;
    ff_status status = FF_OK;
    for (; miss < end && miss->position < before && status == FF_OK; miss++) {
        /* The last level is too large for the host's own caches. */
        if (has_last && end - miss > PREFETCH_DISTANCE)
            __builtin_prefetch(
                cache_level_set(&last, miss[PREFETCH_DISTANCE].address >> last.line_bits));
        if (G_UNLIKELY(!miss->victim) &&
            (miss->victim = cache_level_use(&lower->caches[name], miss->line)) == miss->line)
            continue;
        bool is_second = is_second_line(miss, first);
        if (has_curve)
            extend_curve(lower, miss, is_second);
        if (is_second)
            continue;
        bool in_l2 = has_l2 && misses_in(&l2, miss);
        bool in_last = has_last && in_l2 == has_l2 && misses_in(&last, miss);
        add_misses(miss->counts, miss->traffic, name, in_l2, in_last);
        if (has_data && miss->part < lower->part_count) {
            struct cache_counts *counts;
            status = find_data(lower, miss, &counts, error);
            add_misses(counts, miss->traffic, name, in_l2, in_last);
        }
    }
    *next = (size_t)(miss - first);
    return status;
}

/* How far one list is ahead of the others. At one position, they go in the order of their names, so
 * an instruction's fetch comes before its accesses. */
static uint64_t lead_of(const struct miss_list *lists, const size_t *next, enum cache_name name)
{
    uint64_t before = UINT64_MAX;
    for (enum cache_name other = 0; other < CACHE_L2; other++)
        if (other != name && next[other] < lists[other].count)
            before = MIN(before, lists[other].items[next[other]].position + (name < other));
    return before;
}

ff_status lower_levels_settle(struct lower_levels *lower, struct first_levels *first,
                              bool ends_share, ff_error *error)
{
    struct miss_list *lists = first->misses;
    size_t next[CACHE_FIRST_LEVELS] = {0};
    ff_status status = FF_OK;
    for (bool has_more = true; has_more && status == FF_OK;) {
        has_more = false;
        for (enum cache_name name = 0; name < CACHE_L2 && status == FF_OK; name++) {
            if (next[name] < lists[name].count)
                status = settle_until(lower, name, &lists[name], &next[name],
                                      lead_of(lists, next, name), error);
            has_more |= next[name] < lists[name].count;
        }
    }
    for (enum cache_name name = 0; name < CACHE_L2; name++) {
        lists[name].count = 0;
        if (ends_share)
            cache_level_take_over(&lower->caches[name], &first->caches[name]);
    }
    return status;
}
