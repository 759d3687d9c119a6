/* profile_mix.c: costs by opcode, or by extension of the instruction set. They need no stack. */
#include "analysis/profile/profile_gather.h"
#include "symbols/disassemble.h"

struct block_costs {
    const ff_block *block; /* an `original` */
    struct cost costs[];   /* one for each instruction */
};

static struct cost *costs_of(GPtrArray *blocks, const ff_block *block)
{
    if (block->id >= blocks->len)
        g_ptr_array_set_size(blocks, (int)block->id + 1);
    struct block_costs **known = (void *)&blocks->pdata[block->id];
    if (!*known) {
        *known = g_malloc0(sizeof **known + block->count * sizeof(struct cost));
        (*known)->block = block->original;
    }
    return (*known)->costs;
}

static ff_status count_batch(void *blocks, const ff_batch *batch, G_GNUC_UNUSED ff_error *error)
{
    const ff_access *access = batch->accesses;
    for (size_t i = 0; i < batch->run_count; i++) {
        const ff_run *run = &batch->runs[i];
        struct cost *costs = costs_of(blocks, run->block);
        for (unsigned index = run->first; index < run->first + run->count; index++)
            costs[index].instructions++;
        for (uint32_t left = batch->access_count ? run->access_count : 0; left--; access++)
            costs[access->instruction].accesses[access->kind]++;
    }
    return FF_OK;
}

static void add_block(struct profile *profile, GHashTable *rows, const struct block_costs *counted,
                      bool by_extension)
{
    for (uint32_t i = 0; i < counted->block->count; i++) {
        const ff_instruction *instruction = &counted->block->instructions[i];
        g_autofree char *name = by_extension ? g_strdup(disassemble_extension(instruction))
                                             : disassemble_opcode(instruction);
        struct profile_row *row = g_hash_table_lookup(rows, name);
        if (!row) {
            row = row_new(profile, profile->opcodes, profile_keep(profile, g_strdup(name)), "");
            g_hash_table_insert(rows, (char *)row->name, row);
        }
        cost_add(&row->self, &counted->costs[i]);
        row->inclusive = row->self;
        cost_add(&profile->total, &counted->costs[i]);
    }
}

ff_status profile_mix(const struct view *view, unsigned details, bool by_extension,
                      struct profile **profile, ff_error *error)
{
    g_autoptr(GPtrArray) blocks = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) rows = g_hash_table_new(g_str_hash, g_str_equal);
    struct gatherer *gatherer = gatherer_new(view, 0);
    ff_status status = walk_batches(view, details & PROFILE_ACCESSES ? FF_WANT_ACCESSES : 0,
                                    count_batch, blocks, error);
    for (guint i = 0; status == FF_OK && i < blocks->len; i++)
        if (blocks->pdata[i])
            add_block(gatherer->profile, rows, blocks->pdata[i], by_extension);
    return gatherer_finish(gatherer, status, profile);
}
