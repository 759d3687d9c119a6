#include "analysis/cache/first_levels.h"

enum { QUAD = 4, LONGEST_INSTRUCTION = 15 };

typedef uint64_t line_quad __attribute__((vector_size(QUAD * 8), aligned(8), may_alias));
typedef uint32_t index_quad __attribute__((vector_size(QUAD * 4), aligned(4), may_alias));

/* Has the compiler make a second form of a function, for processors with wide vectors. */
#define ALSO_FOR_AVX2 __attribute__((target_clones("avx2", "default")))

struct run_notes {
    uint64_t *runs; /* to add one to */
    uint64_t first_line;
    uint32_t lines_end, accesses_end; /* counted from the start of the batch */
    int64_t position;                 /* likewise: where its block's first instruction would be */
};

/* What the steps on one batch share. Each array has `room` elements. */
struct scratch {
    const ff_batch *batch;
    uint64_t space;
    unsigned part;
    size_t room;
    struct tally **of_runs;
    struct run_notes *runs;
    uint32_t *owners; /* for each access, its run */
    /* For the cache under way: the lines that it is to use, and the run or access of each. */
    uint64_t *lines;
    uint32_t *origins;
    struct line_miss *missed;
};

static void resize_scratch(struct scratch *scratch, size_t room)
{
    scratch->room = room;
    scratch->of_runs = g_renew(struct tally *, scratch->of_runs, room);
    scratch->runs = g_renew(struct run_notes, scratch->runs, room);
    scratch->owners = g_renew(uint32_t, scratch->owners, room);
    scratch->lines = g_renew(uint64_t, scratch->lines, room);
    scratch->origins = g_renew(uint32_t, scratch->origins, room);
    scratch->missed = g_renew(struct line_miss, scratch->missed, room);
}

void first_levels_init(struct first_levels *levels, const struct view *view,
                       const struct cache_shape shapes[CACHE_FIRST_LEVELS])
{
    *levels = (struct first_levels){.scratch = g_new0(struct scratch, 1)};
    for (enum cache_name name = 0; name < CACHE_L2; name++)
        cache_level_init(&levels->caches[name], shapes[name]);
    /* Without I1 the runs list lines all the same, and long lines make those few. */
    const struct cache_level *fetches = &levels->caches[CACHE_I1];
    tallies_init(&levels->tallies, view, fetches->lines ? fetches->line_bits : 16);
}

void first_levels_clear(struct first_levels *levels)
{
    tallies_clear(&levels->tallies);
    for (enum cache_name name = 0; name < CACHE_L2; name++) {
        cache_level_clear(&levels->caches[name]);
        g_free(levels->misses[name].items);
    }
    resize_scratch(levels->scratch, 0);
    g_free(levels->scratch);
}

/* Uses the listed lines. Returns the first of the misses that it adds, for the caller to complete
 * from the scratch's `missed`. */
static struct miss *use_lines(struct first_levels *levels, enum cache_name name, size_t *count)
{
    const struct scratch *scratch = levels->scratch;
    struct miss_list *list = &levels->misses[name];
    *count = cache_level_use_all(&levels->caches[name], scratch->lines, *count, scratch->missed);
    if (list->count + *count >= list->room) {
        list->room = 2 * (list->count + *count) + 1;
        list->items = g_renew(struct miss, list->items, list->room);
    }
    list->count += *count;
    return list->items + list->count - *count;
}

static inline void place_miss(struct miss *miss, const struct scratch *scratch,
                              const struct line_miss *missed, size_t run, unsigned instruction)
{
    miss->position = scratch->batch->position + scratch->runs[run].position + instruction;
    miss->line = scratch->lines[missed->index];
    miss->victim = missed->victim;
    miss->counts = tally_counts(scratch->of_runs[run], instruction);
    miss->thread = scratch->batch->thread->index;
    miss->part = scratch->part;
}

/* ---- Runs and their fetches ---- */

/* Counts the run at once. Returns the number of its lines. */
G_GNUC_NO_INLINE static unsigned note_unusual_run(struct first_levels *levels, size_t number,
                                                  uint32_t accesses, uint32_t position)
{
    const struct scratch *at = levels->scratch;
    const ff_run *run = &at->batch->runs[number];
    struct tally *tally = at->of_runs[number] =
        tallies_count(&levels->tallies, at->part, run, at->batch->accesses + accesses);
    const struct tally_stop *before = &tally->stops[run->first];
    uint64_t line = (tally->start + before->end) >> levels->tallies.line_bits;
    at->runs[number] =
        (struct run_notes){&tally->stops[0].runs, line, .position = (int64_t)position - run->first};
    return run->count ? (unsigned)(tally->first_line + before[run->count].lines - line) : 0;
}

/* A load may have to wait for the address of each earlier store. So the look-ups for all runs come
 * first, and the stores that depend on them have a loop of their own. */
static void note_runs(struct first_levels *levels)
{
    const struct scratch *at = levels->scratch;
    struct tally *const *table = tallies_of_part(&levels->tallies, at->part);
    struct tally **of_run = at->of_runs;
    struct run_notes *notes = at->runs;
    uint32_t lines = 0, accesses = 0, position = 0;
    for (const ff_run *run = at->batch->runs, *end = run + at->batch->run_count; run < end;
         run++, notes++, of_run++) {
        struct tally *tally = *of_run = table[run->block->id];
        if (G_LIKELY(tally_is_usual(tally, run))) {
            struct tally_stop *stop = &tally->stops[run->count];
            lines += stop->lines;
            notes->runs = &stop->runs;
            notes->first_line = tally->first_line;
            notes->position = position;
        } else {
            lines += note_unusual_run(levels, (size_t)(notes - at->runs), accesses, position);
        }
        position += run->count;
        notes->accesses_end = accesses += run->access_count;
        notes->lines_end = lines;
    }
}

/* Also lists the lines that they fetch, and returns how many those are. Writing too many lines and
 * owners, which the next run overwrites, makes those loops predictable. */
ALSO_FOR_AVX2 static size_t count_runs(const struct scratch *scratch)
{
    const struct scratch at = *scratch;
    size_t lines = 0, accesses = 0;
    index_quad number = {0};
    const line_quad steps = at.space + (line_quad){0, 1, 2, 3};
    for (const struct run_notes *notes = at.runs, *end = notes + at.batch->run_count; notes < end;
         notes++, number += 1) {
        const struct run_notes run = *notes;
        line_quad some = run.first_line + steps;
        do {
            *(line_quad *)&at.lines[lines] = some;
            *(index_quad *)&at.origins[lines] = number;
            some += QUAD;
        } while (G_UNLIKELY((lines += QUAD) < run.lines_end));
        do {
            *(index_quad *)&at.owners[accesses] = number;
            *(index_quad *)&at.owners[accesses + QUAD] = number;
        } while (G_UNLIKELY((accesses += 2 * QUAD) < run.accesses_end));
        lines = run.lines_end;
        accesses = run.accesses_end;
        ++*run.runs;
    }
    return lines;
}

/* A miss belongs to the run's first instruction that reaches into the line. */
static void fetch(struct first_levels *levels, size_t count)
{
    const struct scratch *scratch = levels->scratch;
    struct miss *miss = use_lines(levels, CACHE_I1, &count);
    for (const struct line_miss *missed = scratch->missed; count--; missed++, miss++) {
        size_t number = scratch->origins[missed->index];
        const ff_run *run = &scratch->batch->runs[number];
        const struct tally *tally = scratch->of_runs[number];
        uint64_t line_start = (scratch->lines[missed->index] ^ scratch->space)
                              << levels->tallies.line_bits;
        unsigned index = run->first;
        while (index + 1 < (unsigned)run->first + run->count &&
               tally->start + tally->stops[index + 1].end <= line_start)
            index++;
        place_miss(miss, scratch, missed, number, index);
        miss->address = tally->start + tally->stops[index].end;
        miss->size = tally->stops[index + 1].end - tally->stops[index].end;
        miss->traffic = CACHE_FETCH;
    }
}

/* ---- Loads and stores ---- */

/* As in cachegrind, an access counts as no longer than a line. */
static inline uint32_t counted_size(const ff_access *access, unsigned line_bits)
{
    return MIN(access->size, 1U << MIN(line_bits, 15));
}

static inline size_t list_one_access(const struct scratch *at, size_t index, unsigned line_bits,
                                     size_t listed)
{
    const ff_access *access = &at->batch->accesses[index];
    uint64_t line = access->address >> line_bits | at->space;
    uint64_t end = access->address + counted_size(access, line_bits);
    at->lines[listed] = line;
    at->lines[listed + 1] = line + 1;
    at->origins[listed] = at->origins[listed + 1] = (uint32_t)index;
    return listed + 1 + ((access->address ^ (end - 1)) >> line_bits > 0);
}

/* Four accesses at a time, unless one of them straddles two lines. */
ALSO_FOR_AVX2 static size_t list_accesses(const struct scratch *scratch, unsigned line_bits)
{
    const struct scratch at = *scratch;
    const ff_access *accesses = at.batch->accesses;
    size_t i = 0, listed = 0, count = at.batch->access_count;
    for (index_quad indexes = {0, 1, 2, 3}; i + QUAD <= count; i += QUAD, indexes += QUAD) {
        line_quad low = *(const line_quad *)&accesses[i];
        line_quad high = *(const line_quad *)&accesses[i + 2];
        line_quad addresses = __builtin_shufflevector(low, high, 0, 2, 4, 6);
        line_quad sizes = __builtin_shufflevector(low, high, 1, 3, 5, 7) & UINT32_MAX;
        line_quad apart = (addresses ^ (addresses + sizes - 1)) >> line_bits;
        apart |= __builtin_shufflevector(apart, apart, 2, 3, 0, 1);
        if (G_UNLIKELY(apart[0] | apart[1])) {
            for (size_t j = 0; j < QUAD; j++)
                listed = list_one_access(&at, i + j, line_bits, listed);
            continue;
        }
        *(line_quad *)&at.lines[listed] = addresses >> line_bits | at.space;
        *(index_quad *)&at.origins[listed] = indexes;
        listed += QUAD;
    }
    for (; i < count; i++)
        listed = list_one_access(&at, i, line_bits, listed);
    return listed;
}

static void access_data(struct first_levels *levels, enum cache_name name)
{
    const struct scratch at = *levels->scratch;
    unsigned line_bits = levels->caches[name].line_bits;
    size_t count = list_accesses(&at, line_bits);
    struct miss *miss = use_lines(levels, name, &count);
    for (const struct line_miss *missed = at.missed; count--; missed++, miss++) {
        size_t index = at.origins[missed->index];
        const ff_access *access = &at.batch->accesses[index];
        place_miss(miss, &at, missed, at.owners[index], access->instruction);
        miss->address = access->address;
        miss->size = counted_size(access, line_bits);
        miss->traffic = access->kind == FF_STORE ? CACHE_WRITE : CACHE_READ;
    }
}

struct tally *const *first_levels_feed(struct first_levels *levels, unsigned part,
                                       const ff_batch *batch)
{
    struct scratch *scratch = levels->scratch;
    size_t fetches = 2 * batch->run_count +
                     (batch->instruction_count * LONGEST_INSTRUCTION >> levels->tallies.line_bits);
    size_t room = MAX(fetches, 2 * batch->access_count) + CACHE_LINES_PADDING;
    if (room > scratch->room)
        resize_scratch(scratch, 2 * room);
    scratch->batch = batch;
    scratch->space = cache_space_of(batch->thread->image);
    scratch->part = part;
    note_runs(levels);
    fetches = count_runs(scratch);
    if (levels->caches[CACHE_I1].lines && batch->kind == FF_BATCH_RUNS)
        fetch(levels, fetches);
    for (enum cache_name name = CACHE_D1; name <= CACHE_DTLB; name++)
        if (levels->caches[name].lines)
            access_data(levels, name);
    return scratch->of_runs;
}
