/* basic_blocks.c: cut runs into numbered basic blocks. */
#include "model/basic_blocks.h"

struct basic_blocks *basic_blocks_new(const struct view *view)
{
    struct basic_blocks *table = g_new(struct basic_blocks, 1);
    table->in_order = g_ptr_array_new_with_free_func(g_free);
    table->by_code =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    table->id_end = 0;
    table->by_start = g_new0(const struct basic_block **, view_block_limit(view));
    return table;
}

void basic_blocks_free(struct basic_blocks *table)
{
    for (uint32_t id = 0; id < table->id_end; id++)
        g_free(table->by_start[id]);
    g_free(table->by_start);
    g_hash_table_unref(table->by_code);
    g_ptr_array_unref(table->in_order);
    g_free(table);
}

static GBytes *identity_of(const struct basic_block *basic)
{
    const uint64_t place[] = {basic->instructions->address,
                              basic->mapping ? basic->mapping->module->index : UINT64_MAX};
    GByteArray *bytes = g_byte_array_append(g_byte_array_new(), (const void *)place, sizeof place);
    for (uint32_t i = 0; i < basic->count; i++)
        g_byte_array_append(bytes, basic->instructions[i].bytes, basic->instructions[i].length);
    return g_byte_array_free_to_bytes(bytes);
}

static const struct basic_block *intern(struct basic_blocks *table, const struct basic_block *basic)
{
    g_autoptr(GBytes) identity = identity_of(basic);
    struct basic_block *known = g_hash_table_lookup(table->by_code, identity);
    if (!known) {
        known = g_memdup2(basic, sizeof *basic);
        g_ptr_array_add(table->in_order, known);
        known->number = table->in_order->len;
        g_hash_table_insert(table->by_code, g_steal_pointer(&identity), known);
    }
    return known;
}

const struct basic_block *basic_block_find(struct basic_blocks *table, const ff_block *block,
                                           unsigned first, unsigned end)
{
    const ff_block *original = block->original;
    struct basic_block basic = {
        0, 0, 0, original->mapping, block->mapping, &original->instructions[first]};
    bool is_whole = false;
    while (!is_whole && first + basic.count < end) {
        const ff_instruction *last = &basic.instructions[basic.count++];
        basic.size += last->length;
        is_whole = last->kind != FF_INSTRUCTION_PLAIN || first + basic.count == block->count;
    }
    const struct basic_block *found = intern(table, &basic);
    if (is_whole) {
        if (!table->by_start[block->id])
            table->by_start[block->id] = g_new0(const struct basic_block *, block->count);
        table->by_start[block->id][first] = found;
        table->id_end = MAX(table->id_end, block->id + 1);
    }
    return found;
}
