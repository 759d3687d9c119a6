#include "engine/cache/cache.h"

#include "engine/cache/emit.h"
#include "engine/cache/space.h"
#include "engine/log/code.h"

#define HASH_BITS 17
#define PAGE_BUCKETS 16384

struct lock cache_lock;

static struct block *by_hash[1 << HASH_BITS], *by_page[PAGE_BUCKETS];
static struct block *by_lookup[LOOKUP_ENTRIES]; /* of all variants, newest first */
static uint32_t fork_depth;

/* Neighbours share table pages, so a small program touches few. */
static struct block **hash_bucket(uint64_t pc)
{
    return &by_hash[(pc >> 3 ^ pc >> (HASH_BITS + 3) << 9) & ((1 << HASH_BITS) - 1)];
}

struct block *cache_find(uint64_t pc, unsigned variant)
{
    struct block *block = __atomic_load_n(hash_bucket(pc), __ATOMIC_ACQUIRE);
    while (block && (block->pc != pc || block->variant != variant))
        block = __atomic_load_n(&block->next_at_hash, __ATOMIC_ACQUIRE);
    return block;
}

void cache_add(struct block *block)
{
    struct block **page = &by_page[block->pc / PAGE % PAGE_BUCKETS];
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

/* The target is in rax. The program's rax and rcx are saved.
 *     mov $-pc, %rcx; lea (%rcx,%rax), %rcx; jrcxz 1f; jmp next candidate
 * 1:  mov %gs:saved_rax, %rax; mov %gs:saved_rcx, %rcx */
void emit_lookup_entry(uint8_t **at, struct block *block)
{
    block->lookup_entry = *at;
    if (block->pc <= INT32_MAX) {
        emit_memory(at, OP_LEA, RCX, at_register(RAX, -(int32_t)block->pc));
    } else {
        emit_constant(at, RCX, -block->pc);
        emit_memory(at, OP_LEA, RCX, (struct address){RCX, RAX, 1, 0});
    }
    EMIT(at, 0xe3, 0);
    uint8_t *after_test = *at;
    block->lookup_miss = emit_branch(at, ALWAYS, space.lookup_miss);
    after_test[-1] = (uint8_t)(*at - after_test);
    emit_restore(at, RAX, FIELD(saved_rax));
    emit_restore(at, RCX, FIELD(saved_rcx));
}

/* lea 4(%r10), %r10; movl $id, (%r10) */
void emit_announcing_entry(uint8_t **at, struct block *block)
{
    block->announcing_entry = *at;
    emit_advance(at, R10, sizeof(uint32_t));
    emit_memory(at, OP_SET_32, 0, at_register(R10, 0));
    emit_u32(at, raw_block_id(block->id));
}

static void add_entries(struct block *block, bool for_lookups)
{
    uint8_t **at = &space.hot.next;
    space_add_fragment(*at, block);
    if (for_lookups)
        emit_lookup_entry(at, block);
    emit_announcing_entry(at, block);
    emit_jump(at, block->entry);
}

void cache_link(struct exit *exit, struct block *to)
{
    struct block *from = exit->from;
    if (exit->is_linked || from->is_dead || to->is_dead)
        return;
    const uint8_t *entry = to->entry;
    if (exit->declared || exit->must_announce ||
        (from->variant & VARIANT_RECORDING &&
         !code_announce_link(from->id, exit->after, to->id, from->owner == fork_depth))) {
        if (!to->announcing_entry)
            add_entries(to, false);
        entry = to->announcing_entry;
    } else {
        exit->declared = to;
    }
    exit->is_linked = true;
    exit->next_incoming = to->incoming;
    to->incoming = exit;
    retarget(exit->displacement, entry);
}

/* Points the table, and each candidate, at the next candidate of this variant. */
static void chain_lookups(uint16_t index, unsigned variant)
{
    const uint8_t *first = space.lookup_miss;
    const struct block *previous = NULL;
    for (struct block *block = by_lookup[index]; block; block = block->next_in_lookup) {
        if (block->variant != variant)
            continue;
        if (previous)
            retarget(previous->lookup_miss, block->lookup_entry);
        else
            first = block->lookup_entry;
        previous = block;
    }
    if (previous)
        retarget(previous->lookup_miss, space.lookup_miss);
    __atomic_store_n(&space_lookup_table(variant)[index], first, __ATOMIC_RELEASE);
}

void cache_offer_to_lookups(struct block *block)
{
    if (block->is_in_lookup || block->is_dead)
        return;
    if (!block->lookup_entry)
        add_entries(block, true);
    block->is_in_lookup = true;
    block->next_in_lookup = by_lookup[(uint16_t)block->pc];
    by_lookup[(uint16_t)block->pc] = block;
    chain_lookups((uint16_t)block->pc, block->variant);
}

#define UNLIST(head, block, next)                                                                  \
    do {                                                                                           \
        struct block **link = (head);                                                              \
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
    UNLIST(&by_page[block->pc / PAGE % PAGE_BUCKETS], block, next_in_page);
    if (block->is_in_lookup) {
        UNLIST(&by_lookup[(uint16_t)block->pc], block, next_in_lookup);
        chain_lookups((uint16_t)block->pc, block->variant);
    }
    for (struct exit *exit = block->incoming; exit; exit = exit->next_incoming) {
        retarget(exit->displacement, exit->stub);
        exit->is_linked = false;
    }
}

void cache_drop_range(uint64_t start, uint64_t end)
{
    uint64_t first = start / PAGE - (start >= PAGE); /* a block may reach in from the page before */
    uint64_t pages = (end - 1) / PAGE - first + 1;
    for (uint64_t i = 0; i < pages && i < PAGE_BUCKETS; i++)
        for (struct block *block = by_page[(first + i) % PAGE_BUCKETS]; block;
             block = block->next_in_page)
            if (block->pc < end && block->pc + block->size > start)
                cache_drop(block);
}

void cache_flush(void)
{
    memset(by_hash, 0, sizeof by_hash);
    memset(by_page, 0, sizeof by_page);
    memset(by_lookup, 0, sizeof by_lookup);
    space_flush();
}
