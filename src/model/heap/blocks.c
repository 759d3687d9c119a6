#include "model/heap/blocks.h"

#include "util/order.h"

static int compare_addresses(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
    return compare_rising((uintptr_t)a, (uintptr_t)b);
}

static gboolean copy_block(void *address, void *held, void *blocks)
{
    (void)address;
    blocks_add(blocks, &((struct held_block *)held)->block);
    return FALSE;
}

static void copy_pool(void *address, void *size, void *pools)
{
    g_hash_table_insert(pools, address, size);
}

struct blocks *blocks_new(const struct blocks *parent)
{
    struct blocks *blocks = g_new(struct blocks, 1);
    blocks->by_address = g_tree_new_full(compare_addresses, NULL, NULL, g_free);
    blocks->pools = g_hash_table_new(NULL, NULL);
    if (parent) {
        g_tree_foreach(parent->by_address, copy_block, blocks);
        g_hash_table_foreach(parent->pools, copy_pool, blocks->pools);
    }
    return blocks;
}

void blocks_free(struct blocks *blocks)
{
    if (!blocks)
        return;
    g_tree_unref(blocks->by_address);
    g_hash_table_unref(blocks->pools);
    g_free(blocks);
}

struct held_block *blocks_last_in(const struct blocks *blocks, struct span span)
{
    GTreeNode *above = g_tree_lower_bound(blocks->by_address, GSIZE_TO_POINTER(span.end));
    GTreeNode *node = above ? g_tree_node_previous(above) : g_tree_node_last(blocks->by_address);
    struct held_block *held = node ? g_tree_node_value(node) : NULL;
    return held && spans_overlap(block_span(&held->block), span) ? held : NULL;
}

void blocks_remove(struct blocks *blocks, struct held_block *held)
{
    g_tree_remove(blocks->by_address, GSIZE_TO_POINTER(held->block.address));
}

void blocks_add(struct blocks *blocks, const struct heap_block *block)
{
    struct held_block *held = g_new(struct held_block, 1);
    *held = (struct held_block){.block = *block};
    g_tree_insert(blocks->by_address, GSIZE_TO_POINTER(block->address), held);
}
