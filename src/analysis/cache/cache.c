/* cache.c: simulate the three caches, a batch at a time.
 *
 * I1 and D1 do not depend on each other, so each takes a whole batch in flat loops. Only their
 * misses are merged back into program order, for LL. No loop here visits every instruction. */
#include "analysis/cache/cache.h"

#include "model/walk/walk.h"

enum { OWNER_STRIDE = 8, MOST_INSTRUCTION_SIZE = 15 };

/* What every run updates is kept apart from what only misses do. */
struct instruction_uses {
    uint64_t end_address;
    uint64_t run_ends;    /* runs that ended here, less those that began at the next instruction */
    uint64_t accesses[2]; /* reads, writes */
};

struct instruction_misses {
    uint64_t first[CACHE_TRAFFIC_KINDS], last[CACHE_TRAFFIC_KINDS];
};

struct block_tally {
    const ff_block *block;     /* an `original` */
    const ff_mapping *mapping; /* that the addresses below lie in */
    struct instruction_misses *misses;
    /* Element N + 1 is for instruction N. Element 0 ends where the block starts. */
    struct instruction_uses uses[];
};

struct miss {
    uint64_t address;
    uint32_t size, run;
    uint16_t instruction, traffic;
};

struct simulation {
    struct cache_level instructions, last;
    struct miss_counter *curve; /* D1 is its smallest cache */
    uint32_t data_line;
    struct block_tally **blocks; /* by id */
    /* For the current batch. */
    uint64_t space;
    GArray *tallies;                    /* of struct block_tally *, one for each run */
    GArray *owners;                     /* of uint32_t: the run of each access */
    GArray *uses;                       /* of struct line_use */
    GArray *missed;                     /* of struct line_miss */
    GArray *fetch_misses, *data_misses; /* of struct miss */
};

static void *room_for(GArray *array, size_t count)
{
    if (array->len < count)
        g_array_set_size(array, count);
    return array->data;
}

static void tally_move(struct block_tally *tally, const ff_block *block)
{
    tally->mapping = block->mapping;
    tally->uses[0].end_address = block->instructions[0].address;
    for (unsigned i = 0; i < block->count; i++)
        tally->uses[i + 1].end_address =
            block->instructions[i].address + block->instructions[i].length;
}

static struct block_tally *tally_new(const ff_block *block)
{
    struct block_tally *tally = g_malloc0(sizeof *tally + (block->count + 1) * sizeof *tally->uses);
    tally->block = block->original;
    tally->misses = g_new0(struct instruction_misses, block->count);
    tally_move(tally, block);
    return tally;
}

/* Also notes each run's tally, and each access's run. */
static void count_runs(struct simulation *simulation, const ff_batch *batch)
{
    struct block_tally **tallies = room_for(simulation->tallies, batch->run_count);
    uint32_t *owner = room_for(simulation->owners, batch->access_count + OWNER_STRIDE);
    for (uint32_t i = 0; i < batch->run_count; i++) {
        const ff_run run = batch->runs[i];
        struct block_tally **known = &simulation->blocks[run.block->id];
        if (!*known)
            *known = tally_new(run.block);
        else if (G_UNLIKELY((*known)->mapping != run.block->mapping))
            tally_move(*known, run.block);
        tallies[i] = *known;
        if (run.first > 0)
            tallies[i]->uses[run.first].run_ends--;
        tallies[i]->uses[run.first + run.count].run_ends++;
        /* Writing too many, which the next run overwrites, makes the loop predictable. */
        uint32_t *next = owner;
        owner += run.access_count;
        do {
            for (unsigned j = 0; j < OWNER_STRIDE; j++)
                *next++ = i;
        } while (next < owner);
    }
}

static void count_accesses(const struct simulation *simulation, const ff_batch *batch)
{
    struct block_tally *const *tallies = (void *)simulation->tallies->data;
    const uint32_t *owners = (void *)simulation->owners->data;
    const ff_access *accesses = batch->accesses;
    for (size_t i = 0, count = batch->access_count; i < count; i++)
        tallies[owners[i]]
            ->uses[accesses[i].instruction + 1]
            .accesses[accesses[i].kind == FF_STORE]++;
}

static size_t sift_fetches(struct simulation *simulation, const ff_batch *batch)
{
    const struct cache_level cache = simulation->instructions;
    struct block_tally *const *tallies = (void *)simulation->tallies->data;
    size_t most = 2 * batch->run_count +
                  (batch->instruction_count * MOST_INSTRUCTION_SIZE >> cache.line_bits);
    struct line_use *uses = room_for(simulation->uses, most + 1), *next = uses;
    uint64_t space = simulation->space;
    for (size_t i = 0, count = batch->run_count; i < count; i++) {
        const struct instruction_uses *before = &tallies[i]->uses[batch->runs[i].first];
        uint64_t line = before->end_address >> cache.line_bits | space;
        uint64_t last = (before[batch->runs[i].count].end_address - 1) >> cache.line_bits | space;
        next = cache_level_sift_one(&cache, line, i, next);
        while (++line < last)
            next = cache_level_sift_one(&cache, line, i, next);
        next = cache_level_sift_one(&cache, last, i, next);
    }
    return (size_t)(next - uses);
}

/* The miss belongs to the run's first instruction that reaches into the line. */
static struct miss fetch_miss(const struct simulation *simulation, const ff_batch *batch,
                              const struct line_miss *missed)
{
    const struct instruction_uses *uses =
        g_array_index(simulation->tallies, struct block_tally *, missed->origin)->uses;
    uint64_t start = (missed->line ^ simulation->space) << simulation->instructions.line_bits;
    const ff_run *run = &batch->runs[missed->origin];
    unsigned index = run->first;
    while (index + 1 < (unsigned)run->first + run->count && uses[index + 1].end_address <= start)
        index++;
    uint64_t address = uses[index].end_address;
    return (struct miss){address, uses[index + 1].end_address - address, missed->origin, index,
                         CACHE_FETCH};
}

/* Returns the uses that missed, until the next call. */
static const struct line_miss *use_lines(struct simulation *simulation,
                                         const struct cache_level *cache,
                                         const struct line_use *uses, size_t *count)
{
    struct line_miss *missed = room_for(simulation->missed, *count);
    *count = cache_level_use(cache, uses, *count, missed);
    return missed;
}

static size_t find_fetch_misses(struct simulation *simulation, const ff_batch *batch)
{
    size_t count = sift_fetches(simulation, batch), found = 0;
    const struct line_miss *missed =
        use_lines(simulation, &simulation->instructions, (void *)simulation->uses->data, &count);
    struct miss *misses = room_for(simulation->fetch_misses, count);
    for (size_t i = 0; i < count; i++) {
        struct miss miss = fetch_miss(simulation, batch, &missed[i]);
        if (!found || misses[found - 1].run != miss.run ||
            misses[found - 1].instruction != miss.instruction)
            misses[found++] = miss;
    }
    return found;
}

static size_t find_data_misses(struct simulation *simulation, const ff_batch *batch)
{
    size_t count;
    const struct line_miss *missed = miss_counter_add(simulation->curve, batch, &count);
    const uint32_t *owners = (void *)simulation->owners->data;
    struct miss *misses = room_for(simulation->data_misses, count);
    for (size_t i = 0; i < count; i++) {
        const ff_access *access = &batch->accesses[missed[i].origin];
        misses[i] = (struct miss){access->address, MIN(access->size, simulation->data_line),
                                  owners[missed[i].origin], access->instruction,
                                  access->kind == FF_STORE ? CACHE_WRITE : CACHE_READ};
    }
    return count;
}

static struct instruction_misses *counts_of(const struct simulation *simulation,
                                            const struct miss *miss)
{
    return &g_array_index(simulation->tallies, struct block_tally *, miss->run)
                ->misses[miss->instruction];
}

/* Counts a first-level miss and adds the uses that it makes of LL. Their origin is the miss. */
static struct line_use *pass_on(const struct simulation *simulation, const struct miss *miss,
                                struct line_use *next)
{
    unsigned line_bits = simulation->last.line_bits;
    uint64_t line = miss->address >> line_bits | simulation->space;
    next = cache_level_sift_one(&simulation->last, line, (uintptr_t)miss, next);
    if ((miss->address ^ (miss->address + miss->size - 1)) >> line_bits)
        next = cache_level_sift_one(&simulation->last, line + 1, (uintptr_t)miss, next);
    counts_of(simulation, miss)->first[miss->traffic]++;
    return next;
}

static bool comes_after(const struct miss *miss, const struct miss *other)
{
    return miss->run != other->run ? miss->run > other->run
                                   : miss->instruction > other->instruction;
}

static void use_last_level(struct simulation *simulation, size_t fetch_count, size_t data_count)
{
    const struct miss *fetches = (void *)simulation->fetch_misses->data;
    const struct miss *data = (void *)simulation->data_misses->data;
    struct line_use *uses = room_for(simulation->uses, 2 * (fetch_count + data_count)),
                    *next = uses;
    for (size_t i = 0, j = 0; i < fetch_count || j < data_count;) {
        bool is_data = i == fetch_count || (j < data_count && comes_after(&fetches[i], &data[j]));
        next = pass_on(simulation, is_data ? &data[j++] : &fetches[i++], next);
    }
    size_t count = (size_t)(next - uses);
    const struct line_miss *missed = use_lines(simulation, &simulation->last, uses, &count);
    for (size_t i = 0; i < count; i++) {
        const struct miss *miss = (const struct miss *)(uintptr_t)missed[i].origin;
        if (i == 0 || missed[i].origin != missed[i - 1].origin)
            counts_of(simulation, miss)->last[miss->traffic]++;
    }
}

static ff_status simulate_batch(void *state, struct miss_counter *curve, const ff_batch *batch,
                                ff_error *error G_GNUC_UNUSED)
{
    struct simulation *simulation = state;
    simulation->curve = curve;
    if (batch->run_count == 0 || batch->kind == FF_BATCH_FAULTED_ACCESSES)
        return FF_OK;
    simulation->space = cache_space_of(batch->thread->image);
    count_runs(simulation, batch);
    count_accesses(simulation, batch);
    size_t fetch_count = batch->kind == FF_BATCH_RUNS ? find_fetch_misses(simulation, batch) : 0;
    use_last_level(simulation, fetch_count, find_data_misses(simulation, batch));
    return FF_OK;
}

static void add_rows(struct cache_rows *rows, const struct block_tally *tally)
{
    uint64_t executions = 0;
    for (unsigned i = tally->block->count; i-- > 0;) {
        const struct instruction_uses *uses = &tally->uses[i + 1];
        executions += uses->run_ends;
        const uint64_t accesses[] = {executions, uses->accesses[0], uses->accesses[1]};
        struct cache_counts counts;
        for (unsigned kind = 0; kind < CACHE_TRAFFIC_KINDS; kind++)
            counts.of[kind] = (struct traffic_counts){accesses[kind], tally->misses[i].first[kind],
                                                      tally->misses[i].last[kind]};
        if (executions)
            cache_rows_add(rows, tally->block->mapping, tally->block->instructions[i].address,
                           &counts);
    }
}

/* Frees the tallies. */
static void gather_rows(const struct view *view, struct block_tally **blocks,
                        struct cache_result *result)
{
    struct cache_rows *rows = cache_rows_new(view->symbols);
    for (uint32_t id = 0; id < ff_trace_block_count(view->trace); id++) {
        if (!blocks[id])
            continue;
        add_rows(rows, blocks[id]);
        g_free(blocks[id]->misses);
        g_free(blocks[id]);
    }
    cache_rows_finish(rows, result);
}

ff_status cache_simulate(const struct view *view, const struct cache_shape shapes[CACHE_NAMES],
                         struct cache_result *result, ff_error *error)
{
    ff_status status = view_need_level(view, FF_LEVEL_MEMORY, "cache", error);
    if (status != FF_OK)
        return status;
    g_autofree struct block_tally **blocks =
        g_new0(struct block_tally *, ff_trace_block_count(view->trace));
    g_autoptr(GArray) tallies = g_array_new(FALSE, FALSE, sizeof(struct block_tally *));
    g_autoptr(GArray) owners = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) uses = g_array_new(FALSE, FALSE, sizeof(struct line_use));
    g_autoptr(GArray) missed = g_array_new(FALSE, FALSE, sizeof(struct line_miss));
    g_autoptr(GArray) fetch_misses = g_array_new(FALSE, FALSE, sizeof(struct miss));
    g_autoptr(GArray) data_misses = g_array_new(FALSE, FALSE, sizeof(struct miss));
    struct simulation simulation = {
        .data_line = shapes[CACHE_D1].line,
        .blocks = blocks,
        .tallies = tallies,
        .owners = owners,
        .uses = uses,
        .missed = missed,
        .fetch_misses = fetch_misses,
        .data_misses = data_misses,
    };
    cache_level_init(&simulation.instructions, shapes[CACHE_I1]);
    cache_level_init(&simulation.last, shapes[CACHE_LL]);

    status =
        miss_curve_walk(view, shapes[CACHE_D1], simulate_batch, &simulation, &result->curve, error);
    gather_rows(view, blocks, result);
    cache_level_clear(&simulation.instructions);
    cache_level_clear(&simulation.last);
    if (status != FF_OK)
        cache_result_clear(result);
    return status;
}
