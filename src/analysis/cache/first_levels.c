#include "analysis/cache/first_levels.h"

enum { OWNER_GROUP = 8 };

void first_levels_init(struct first_levels *levels, const struct view *view,
                       const struct cache_shape shapes[CACHE_FIRST_LEVELS])
{
    *levels = (struct first_levels){.of_runs = g_array_new(FALSE, FALSE, sizeof(struct tally *)),
                                    .positions = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                                    .owners = g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    tallies_init(&levels->tallies, view);
    for (enum cache_name name = 0; name < CACHE_L2; name++)
        cache_level_init(&levels->caches[name], shapes[name]);
}

void first_levels_clear(struct first_levels *levels)
{
    tallies_clear(&levels->tallies);
    for (enum cache_name name = 0; name < CACHE_L2; name++) {
        cache_level_clear(&levels->caches[name]);
        g_free(levels->misses[name].items);
    }
    g_array_unref(levels->of_runs);
    g_array_unref(levels->positions);
    g_array_unref(levels->owners);
}

static void *room_for(GArray *array, size_t count)
{
    if (array->len < count)
        g_array_set_size(array, count);
    return array->data;
}

/* Notes what a miss needs to find its instruction. */
static void index_runs(struct first_levels *levels, const ff_batch *batch)
{
    typedef uint32_t group __attribute__((vector_size(OWNER_GROUP / 2 * sizeof(uint32_t))));
    uint64_t *positions = room_for(levels->positions, batch->run_count), position = batch->position;
    uint32_t *owner = room_for(levels->owners, batch->access_count + OWNER_GROUP);
    group index = {0};
    for (const ff_run *run = batch->runs, *end = run + batch->run_count; run < end; run++) {
        *positions++ = position - run->first;
        position += run->count;
        /* Writing too many, which the next run overwrites, makes the loop predictable. */
        uint32_t *next = owner;
        owner += run->access_count;
        do {
            memcpy(next, &index, sizeof index);
            memcpy(next + OWNER_GROUP / 2, &index, sizeof index);
        } while (G_UNLIKELY((next += OWNER_GROUP) < owner));
        index += 1;
    }
}

/* The caller fills in the rest. */
static struct miss *add_miss(struct first_levels *levels, enum cache_name name,
                             const ff_batch *batch, size_t run, unsigned instruction)
{
    struct miss_list *list = &levels->misses[name];
    if (G_UNLIKELY(list->count == list->room)) {
        list->room = MAX(2 * list->room, 1024);
        list->items = g_renew(struct miss, list->items, list->room);
    }
    struct miss *miss = &list->items[list->count++];
    miss->position = g_array_index(levels->positions, uint64_t, run) + instruction;
    miss->tally = g_array_index(levels->of_runs, struct tally *, run);
    miss->thread = batch->thread->index;
    miss->instruction = instruction;
    return miss;
}

/* A miss belongs to the run's first instruction that reaches into the line. */
G_GNUC_NO_INLINE static void fetch_slowly(struct first_levels *levels, const ff_batch *batch,
                                          const ff_run *run, uint64_t line, uint64_t time)
{
    const struct cache_level *cache = &levels->caches[CACHE_I1];
    uint64_t victim = cache_level_search(cache, line, time);
    if (victim == CACHE_HIT)
        return;
    const struct tally *tally = g_array_index(levels->of_runs, struct tally *, run - batch->runs);
    uint64_t line_start = (line ^ cache_space_of(batch->thread->image)) << cache->line_bits;
    unsigned index = run->first;
    while (index + 1 < (unsigned)run->first + run->count &&
           tally->start + tally->stops[index + 1].end <= line_start)
        index++;
    struct miss *miss = add_miss(levels, CACHE_I1, batch, (size_t)(run - batch->runs), index);
    miss->address = tally->start + tally->stops[index].end;
    miss->victim = victim;
    miss->size = tally->stops[index + 1].end - tally->stops[index].end;
    miss->traffic = CACHE_FETCH;
    miss->is_second_line = miss->address < line_start;
}

static void fetch(struct first_levels *levels, const ff_batch *batch)
{
    const struct cache_level cache = levels->caches[CACHE_I1];
    struct tally *const *tally = (void *)levels->of_runs->data;
    uint64_t space = cache_space_of(batch->thread->image), time = cache.now;
    for (const ff_run *run = batch->runs, *end = run + batch->run_count; run < end; run++) {
        const struct tally_stop *before = &(*tally)->stops[run->first];
        uint64_t start = (*tally++)->start;
        uint64_t line = (start + before->end) >> cache.line_bits | space;
        uint64_t last = (start + before[run->count].end - 1) >> cache.line_bits | space;
        /* Using one line twice changes nothing, and spares a branch between one line and two. */
        do {
            if (!cache_level_hits_at_once(&cache, line, ++time))
                fetch_slowly(levels, batch, run, line, time);
        } while (G_UNLIKELY(++line < last));
        if (!cache_level_hits_at_once(&cache, last, ++time))
            fetch_slowly(levels, batch, run, last, time);
    }
    levels->caches[CACHE_I1].now = time;
}

/* As in cachegrind, an access counts as no longer than a line. It takes two ticks of time. */
G_GNUC_NO_INLINE static void access_slowly(struct first_levels *levels, enum cache_name name,
                                           const ff_batch *batch, const ff_access *access,
                                           uint64_t time)
{
    const struct cache_level *cache = &levels->caches[name];
    uint64_t size = MIN(MIN(access->size, UINT16_MAX), 1ULL << cache->line_bits);
    uint64_t line = access->address >> cache->line_bits | cache_space_of(batch->thread->image);
    unsigned straddles = (access->address ^ (access->address + size - 1)) >> cache->line_bits != 0;
    for (unsigned i = 0; i <= straddles; i++) {
        uint64_t victim = straddles && cache_level_hits_at_once(cache, line + i, time + i)
                              ? CACHE_HIT
                              : cache_level_search(cache, line + i, time + i);
        if (victim == CACHE_HIT)
            continue;
        uint32_t run = g_array_index(levels->owners, uint32_t, access - batch->accesses);
        struct miss *miss = add_miss(levels, name, batch, run, access->instruction);
        miss->address = access->address;
        miss->victim = victim;
        miss->size = size;
        miss->traffic = access->kind == FF_STORE ? CACHE_WRITE : CACHE_READ;
        miss->is_second_line = i;
    }
}

static void access_data(struct first_levels *levels, enum cache_name name, const ff_batch *batch)
{
    const struct cache_level cache = levels->caches[name];
    uint64_t space = cache_space_of(batch->thread->image), time = cache.now;
    uint64_t line_size = 1ULL << cache.line_bits;
    const ff_access *access = batch->accesses;
    for (size_t left = batch->access_count; left; left--, access++) {
        uint64_t address = access->address;
        time += 2;
        if (G_UNLIKELY((address ^ (address + access->size - 1)) >= line_size) ||
            !cache_level_hits_at_once(&cache, address >> cache.line_bits | space, time))
            access_slowly(levels, name, batch, access, time);
    }
    levels->caches[name].now = time + 1;
}

void first_levels_feed(struct first_levels *levels, unsigned part, const ff_batch *batch)
{
    tallies_count(&levels->tallies, part, batch, room_for(levels->of_runs, batch->run_count));
    index_runs(levels, batch);
    if (batch->kind == FF_BATCH_RUNS && levels->caches[CACHE_I1].lines)
        fetch(levels, batch);
    for (enum cache_name name = CACHE_D1; name <= CACHE_DTLB; name++)
        if (levels->caches[name].lines)
            access_data(levels, name, batch);
}
