#include "analysis/cache/tally.h"

static void free_tally(void *data)
{
    struct tally *tally = data;
    for (unsigned i = 1; i <= tally->block->count; i++)
        g_free(tally->stops[i].counts);
    g_free(tally);
}

void tallies_init(struct tallies *tallies, const struct view *view, unsigned line_bits)
{
    *tallies = (struct tallies){view, line_bits, g_ptr_array_new_with_free_func(g_free),
                                g_ptr_array_new_with_free_func(free_tally)};
}

void tallies_clear(struct tallies *tallies)
{
    g_ptr_array_unref(tallies->by_part);
    g_ptr_array_unref(tallies->all);
}

struct tally **tallies_of_part(struct tallies *tallies, unsigned part)
{
    if (part >= tallies->by_part->len)
        g_ptr_array_set_size(tallies->by_part, (int)part + 1);
    void **table = &tallies->by_part->pdata[part];
    if (!*table)
        *table = g_new0(struct tally *, view_block_limit(tallies->view));
    return *table;
}

static void place(struct tally *tally, const ff_block *block, unsigned line_bits)
{
    tally->mapping = block->mapping;
    tally->start = block->instructions[0].address;
    tally->first_line = tally->start >> line_bits;
    for (unsigned i = 0; i < block->count; i++) {
        struct tally_stop *stop = &tally->stops[i + 1];
        stop->end = stop[-1].end + block->instructions[i].length;
        stop->lines = ((tally->start + stop->end - 1) >> line_bits) - tally->first_line + 1;
    }
}

static struct tally *tally_new(struct tallies *tallies, unsigned part, const ff_block *block)
{
    struct tally *tally = g_malloc0(sizeof *tally + (block->count + 1) * sizeof *tally->stops);
    tally->block = block->original;
    tally->part = part;
    place(tally, block, tallies->line_bits);
    g_ptr_array_add(tallies->all, tally);
    return tally;
}

/* The run must start at the block's first instruction. */
static void learn(struct tally *tally, const ff_run *run, const ff_access *accesses)
{
    const ff_access *end = accesses + run->access_count;
    for (unsigned i = 0; i < run->count && !run->block->instructions[i].accesses_vary; i++) {
        unsigned counts[2] = {0};
        for (; accesses < end && accesses->instruction == i; accesses++)
            counts[accesses->kind == FF_STORE]++;
        if (MAX(counts[0], counts[1]) > UINT8_MAX)
            return;
        tally->stops[i + 1].reads = counts[0];
        tally->stops[i + 1].writes = counts[1];
        tally->learned = MAX(tally->learned, i + 1);
    }
}

struct tally *tallies_count(struct tallies *tallies, unsigned part, const ff_run *run,
                            const ff_access *accesses)
{
    struct tally **known = &tallies_of_part(tallies, part)[run->block->id];
    struct tally *tally = *known ? *known : (*known = tally_new(tallies, part, run->block));
    if (tally->mapping != run->block->mapping)
        place(tally, run->block, tallies->line_bits);
    if (!run->first && run->count > tally->learned)
        learn(tally, run, accesses);

    unsigned regular = run->first ? 0 : MIN(run->count, tally->learned);
    tally->stops[regular].runs++;
    for (unsigned i = regular; i < run->count; i++)
        tally_counts(tally, run->first + i)->accesses[CACHE_FETCH]++;
    for (const ff_access *access = accesses; access < accesses + run->access_count; access++)
        if (access->instruction >= regular)
            tally_counts(tally, access->instruction)
                ->accesses[access->kind == FF_STORE ? CACHE_WRITE : CACHE_READ]++;
    return tally;
}

static void visit_tally(const struct tally *tally, tally_visitor *visit, void *state)
{
    uint64_t runs = 0;
    for (unsigned i = tally->block->count; i-- > 0;) {
        const struct tally_stop *stop = &tally->stops[i + 1];
        runs += stop->runs;
        if (!runs && !stop->counts)
            continue;
        struct cache_counts counts = {.accesses = {runs, runs * stop->reads, runs * stop->writes}};
        if (stop->counts)
            cache_counts_add(&counts, stop->counts);
        enum branch_kind kind = branch_kind_of(&tally->block->instructions[i]);
        if (kind < BRANCH_KINDS)
            counts.branches[kind] = counts.accesses[CACHE_FETCH];
        visit(state, tally->part, tally->block, i, &counts);
    }
}

void tallies_visit(const struct tallies *tallies, unsigned part_count, tally_visitor *visit,
                   void *state)
{
    for (guint i = 0; i < tallies->all->len; i++) {
        const struct tally *tally = tallies->all->pdata[i];
        if (tally->part < part_count)
            visit_tally(tally, visit, state);
    }
}
