#include "engine/cache/cache.h"

#include "engine/cache/emit.h"
#include "engine/cache/entries.h"
#include "engine/cache/routines.h"
#include "engine/cache/space.h"
#include "engine/log/code.h"

struct lock cache_lock;

static uint32_t fork_depth;

/* Neighbours share table pages, so a small program touches few. */
static struct block **hash_bucket(uint64_t pc)
{
    return &space.index->by_hash[(pc >> 3 ^ pc >> (HASH_BITS + 3) << 9) & ((1 << HASH_BITS) - 1)];
}

struct block *cache_find(uint64_t pc, unsigned variant, struct placement placement)
{
    struct block *block = __atomic_load_n(hash_bucket(pc), __ATOMIC_ACQUIRE);
    while (block && (block->pc != pc || block->variant != variant ||
                     !same_placement(block->placement, placement)))
        block = __atomic_load_n(&block->next_at_hash, __ATOMIC_ACQUIRE);
    return block;
}

void cache_add(struct block *block)
{
    struct block **page = &space.index->by_page[block->pc / PAGE % PAGE_BUCKETS];
    block->owner = fork_depth;
    block->next_in_page = *page;
    *page = block;
    block->next_at_hash = *hash_bucket(block->pc);
    __atomic_store_n(hash_bucket(block->pc), block, __ATOMIC_RELEASE);
}

void cache_disown(void)
{
    fork_depth++;
}

static void aim(const struct exit *exit, const uint8_t *target)
{
    if (exit->is_jump)
        retarget_jump(exit->displacement, target, exit->has_tail);
    else
        retarget(exit->displacement, target);
}

/* Whether the reader can follow this exit by itself. */
static bool declare(struct exit *exit, const struct block *to)
{
    const struct block *from = exit->from;
    if (exit->declared ||
        !code_announce_link(from->id, exit->after, to->id, from->owner == fork_depth))
        return false;
    exit->declared = to;
    return true;
}

void cache_link(struct exit *exit, struct block *to)
{
    if (exit->is_linked || exit->from->is_dead || to->is_dead || to->begins_visit ||
        (to->is_probed_return && exit_is_landing(exit)))
        return;
    unsigned approach = exit->approach;
    if (!(approach & APPROACH_CHECK) &&
        (to->variant & VARIANT_RECORDING ? !declare(exit, to) : exit->distance > to->leeway))
        approach |= APPROACH_CHECK;
    exit->is_linked = true;
    exit->next_incoming = to->incoming;
    to->incoming = exit;
    aim(exit, approach ? entries_find(to, approach)->code : to->entry);
}

/* Points the table that `changed` belongs to, and each candidate, at the next candidate. */
static void chain_lookups(const struct entry *changed)
{
    uint16_t index = (uint16_t)changed->block->pc;
    unsigned variant = changed->block->variant, call = changed->approach & APPROACH_CALL;
    const uint8_t *miss = routines.lookup_miss[call != 0], *first = miss;
    const struct entry *previous = NULL;
    for (const struct entry *entry = space.index->by_lookup[index]; entry;
         entry = entry->next_in_lookup) {
        if (entry->block->variant != variant || (entry->approach & APPROACH_CALL) != call)
            continue;
        if (previous)
            retarget(previous->miss, entry->code);
        else
            first = entry->code;
        previous = entry;
    }
    if (previous)
        retarget(previous->miss, miss);
    __atomic_store_n(&space_lookup_table(variant, call, miss)[index], first, __ATOMIC_RELEASE);
}

void cache_offer_to_lookups(struct block *block, unsigned approach)
{
    struct entry *entry = block->is_dead || block->begins_visit || block->is_probed_return
                              ? NULL
                              : entries_find(block, approach);
    if (!entry || entry->is_in_lookup)
        return;
    entry->is_in_lookup = true;
    entry->next_in_lookup = space.index->by_lookup[(uint16_t)block->pc];
    space.index->by_lookup[(uint16_t)block->pc] = entry;
    chain_lookups(entry);
}

#define UNLIST(head, block, next)                                                                  \
    do {                                                                                           \
        __auto_type link = (head);                                                                 \
        while (*link != (block))                                                                   \
            link = &(*link)->next;                                                                 \
        __atomic_store_n(link, (block)->next, __ATOMIC_RELEASE);                                   \
    } while (0)

void cache_drop(struct block *block)
{
    if (block->is_dead)
        return;
    block->is_dead = true;
    UNLIST(hash_bucket(block->pc), block, next_at_hash);
    UNLIST(&space.index->by_page[block->pc / PAGE % PAGE_BUCKETS], block, next_in_page);
    for (struct entry *entry = block->entries; entry; entry = entry->next) {
        if (entry->is_in_lookup) {
            UNLIST(&space.index->by_lookup[(uint16_t)block->pc], entry, next_in_lookup);
            chain_lookups(entry);
        }
    }
    for (struct exit *exit = block->incoming; exit; exit = exit->next_incoming) {
        aim(exit, exit->stub);
        exit->is_linked = false;
    }
}

void cache_drop_range(uint64_t start, uint64_t end)
{
    uint64_t first = start / PAGE - (start >= PAGE); /* a block may reach in from the page before */
    uint64_t pages = (end - 1) / PAGE - first + 1;
    for (uint64_t i = 0; i < pages && i < PAGE_BUCKETS; i++)
        for (struct block *block = space.index->by_page[(first + i) % PAGE_BUCKETS]; block;
             block = block->next_in_page)
            if (block->pc < end && block->pc + block->size > start)
                cache_drop(block);
}

void cache_flush(void)
{
    memset(space.index, 0, sizeof *space.index);
    space_flush();
}
