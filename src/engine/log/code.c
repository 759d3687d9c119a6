#include "engine/log/code.h"

#include "engine/log/messages.h"
#include "trace/bytes.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define SOURCE_IS_STORED (1U << 31) /* then the rest is its index, else its number plus 1 */
#define BUCKET_BYTES 32
#define MOST_VERSIONS 4 /* of one block; code that keeps changing must not fill its bucket */
#define LONGEST_WALK 1024

/* Where this address space has had each stored mapping. It is never given a second address, so the
 * reader can tell from a block's id alone where it ran. */
static uint64_t own_starts[STORED_MAPPINGS];
/* Plus 1: the image that made the original, if that was in this address space; else UINT32_MAX. */
static uint32_t makers[STORED_MAPPINGS];

static struct stored_code *stored(void)
{
    return channel_stored_code(engine.channel);
}

static uint32_t block_capacity(void)
{
    return engine.channel->settings.stored_blocks;
}

static struct digest digest_of(const void *data, size_t size, uint64_t seed)
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(data, size, seed);
    return (struct digest){hash.low64, hash.high64};
}

static bool same_digest(struct digest a, struct digest b)
{
    return a.low == b.low && a.high == b.high;
}

/* ---- Mappings ---- */

static struct digest digest_range(const struct message_mapping *mapping, const struct stat *facts,
                                  const void *more, size_t more_size)
{
    struct digest name = digest_of(more, more_size, 0);
    const uint64_t fields[] = {name.low,
                               name.high,
                               mapping->device,
                               mapping->inode,
                               mapping->file_offset,
                               mapping->end - mapping->start,
                               facts->st_size,
                               facts->st_mtim.tv_sec,
                               facts->st_mtim.tv_nsec};
    return digest_of(fields, sizeof fields, 0);
}

/* Returns the count of stored mappings if none will do. */
static uint32_t find_original(struct digest range, uint64_t start)
{
    uint32_t index = 0;
    while (index < stored()->mapping_count && index < STORED_MAPPINGS &&
           !(same_digest(stored()->mappings[index].range, range) &&
             (!own_starts[index] || own_starts[index] == start)))
        index++;
    return index;
}

uint32_t code_announce_mapping(const struct message_mapping *mapping, const struct stat *facts,
                               const void *more, size_t more_size, struct mapping_reply *reply)
{
    struct stored_code *code = stored();
    struct digest range = digest_range(mapping, facts, more, more_size);
    reply->is_selected_module = reply->entry_count = 0;
    if (!ring_hold())
        return 0;
    uint32_t index = find_original(range, mapping->start);
    bool can_store = index < STORED_MAPPINGS && mapping->start;
    bool is_repeat = can_store && index < code->mapping_count;
    struct message_mapping message = *mapping;
    message.original = is_repeat ? code->mappings[index].number + 1 : 0;
    uint32_t number =
        ring_send(MESSAGE_MAPPING, &message, sizeof message, more, is_repeat ? 0 : more_size);
    if (can_store && !is_repeat) {
        code->mappings[index] = (struct stored_mapping){range, mapping->start, number};
        __atomic_store_n(&code->mapping_count, index + 1, __ATOMIC_RELEASE);
    }
    ring_release_after_mapping(!is_repeat, reply);
    if (!can_store)
        return number + 1;
    if (!own_starts[index])
        makers[index] = is_repeat ? UINT32_MAX : mapping->image + 1;
    own_starts[index] = mapping->start;
    return SOURCE_IS_STORED | index;
}

bool code_is_repeated(uint32_t source)
{
    uint32_t maker = source & SOURCE_IS_STORED ? makers[source & ~SOURCE_IS_STORED] : 0;
    return maker && maker != current_thread()->process->image + 1;
}

struct code_place code_stored_place(uint32_t source, uint64_t pc)
{
    if (!(source & SOURCE_IS_STORED))
        return (struct code_place){pc, source};
    uint32_t index = source & ~SOURCE_IS_STORED;
    const struct stored_mapping *original = &stored()->mappings[index];
    return (struct code_place){pc - own_starts[index] + original->start, original->number + 1};
}

uint32_t code_original_of(uint32_t source)
{
    return code_stored_place(source, 0).mapping;
}

uint32_t code_adopt_mapping(uint32_t original, uint64_t original_start, uint64_t start)
{
    struct stored_code *code = stored();
    if (start == original_start || !ring_hold())
        return original + 1;
    uint32_t index = 0;
    while (index < code->mapping_count && code->mappings[index].number != original)
        index++;
    if (index >= STORED_MAPPINGS)
        engine_fail("the log repeats more than %d mappings", STORED_MAPPINGS);
    if (index == code->mapping_count)
        code->mappings[code->mapping_count++] =
            (struct stored_mapping){.start = original_start, .number = original};
    ring_release();
    own_starts[index] = start;
    return SOURCE_IS_STORED | index;
}

uint64_t code_ask_for_function(uint32_t source, uint64_t pc)
{
    static struct answer {
        struct code_place place;
        uint64_t reply;
    } answers[1024];
    struct code_place place = code_stored_place(source, pc);
    struct answer *known = &answers[place.address % COUNT_OF(answers)];
    if (known->place.address != place.address || known->place.mapping != place.mapping)
        *known = (struct answer){
            place, message_ask((struct message_question){place.address, place.mapping - 1})};
    return known->reply ? pc - (known->reply - 1) + 1 : 0;
}

/* ---- Blocks ---- */

/* Neighbours share pages of the table, so a small program touches few. */
static uint32_t *bucket_of(uint64_t address)
{
    return &stored()->buckets[address / BUCKET_BYTES % STORED_BUCKETS];
}

struct versions {
    const struct stored_block *same; /* with the digest that was asked for */
    const struct stored_block *newest;
    unsigned count;
};

static struct versions find_versions(uint64_t address, unsigned variant, struct digest digest)
{
    struct versions found = {0};
    uint32_t next = __atomic_load_n(bucket_of(address), __ATOMIC_ACQUIRE);
    for (unsigned steps = 0; next - 1 < block_capacity() && steps < LONGEST_WALK; steps++) {
        const struct stored_block *block = &stored()->blocks[next - 1];
        next = block->next_in_bucket;
        if (block->address != (uint32_t)address || block->variant != variant)
            continue;
        if (!found.count++)
            found.newest = block;
        if (same_digest(block->description, digest)) {
            found.same = block;
            break;
        }
    }
    return found;
}

unsigned code_first_slot(uint32_t source, uint64_t pc, unsigned variant)
{
    struct versions versions =
        find_versions(code_stored_place(source, pc).address, variant, (struct digest){0});
    unsigned slot = versions.count && versions.count < MOST_VERSIONS
                        ? versions.newest->first_slot
                        : __atomic_load_n(&stored()->next_slot, __ATOMIC_RELAXED);
    return slot < TALLY_SLOTS || slot > SLOT_COUNT - BLOCK_MAX_WORDS ? TALLY_SLOTS : slot;
}

/* Needs the ring. */
static uint32_t send_block(const struct code_block *block, uint64_t address, struct digest digest,
                           const uint8_t *description, size_t size)
{
    struct stored_code *code = stored();
    struct versions versions = find_versions(address, block->variant, digest);
    if (versions.same)
        return (uint32_t)(versions.same - code->blocks);
    uint32_t id = ring_send(MESSAGE_BLOCK, description, size, NULL, 0);
    if (!versions.count || versions.count == MOST_VERSIONS)
        __atomic_store_n(&code->next_slot, block->first_slot + block->slot_count, __ATOMIC_RELAXED);
    if (id < block_capacity() && versions.count < MOST_VERSIONS) {
        code->blocks[id] = (struct stored_block){.description = digest,
                                                 .address = (uint32_t)address,
                                                 .next_in_bucket = *bucket_of(address),
                                                 .first_slot = block->first_slot,
                                                 .variant = block->variant};
        __atomic_store_n(bucket_of(address), id + 1, __ATOMIC_RELEASE);
    }
    return id;
}

uint32_t code_announce_block(const struct code_block *block)
{
    static uint8_t description[CODE_MAX_DESCRIPTION_SIZE + 5 * MAX_NUMBER_SIZE];
    struct code_place place = code_stored_place(block->source, block->pc);
    uint8_t *out = put_number(put_number(description, place.address), place.mapping);
    out = put_number(out, block->slot_count ? block->first_slot : 0);
    out = put_string(out, block->bytes, block->size);
    size_t size = (size_t)((uint8_t *)mempcpy(out, block->steps, block->steps_size) - description);

    struct digest digest = digest_of(description, size, 0);
    const struct stored_block *same = find_versions(place.address, block->variant, digest).same;
    if (same)
        return (uint32_t)(same - stored()->blocks);
    if (!ring_hold())
        return 0;
    uint32_t id = send_block(block, place.address, digest, description, size);
    ring_release();
    return id;
}

/* ---- Links ---- */

static struct stored_link *links(void)
{
    return stored_links(stored(), block_capacity());
}

static uint32_t link_capacity(void)
{
    return block_capacity() * STORED_LINKS_PER_BLOCK;
}

static const struct stored_link *find_link(uint32_t source, unsigned after)
{
    uint32_t next = __atomic_load_n(&stored()->blocks[source].first_link, __ATOMIC_ACQUIRE);
    for (unsigned steps = 0; next - 1 < link_capacity() && steps < LONGEST_WALK; steps++) {
        const struct stored_link *link = &links()[next - 1];
        if (link->after == after)
            return link;
        next = link->next;
    }
    return NULL;
}

/* Needs the ring. Returns the link that holds, or NULL if there is no room for one. */
static const struct stored_link *send_link(struct message_link message)
{
    struct stored_code *code = stored();
    const struct stored_link *known = find_link(message.source, message.after);
    uint32_t index = code->link_count;
    if (known || index >= link_capacity())
        return known;
    ring_send(MESSAGE_LINK, &message, sizeof message, NULL, 0);
    uint32_t *first = &code->blocks[message.source].first_link;
    __atomic_store_n(&code->link_count, index + 1, __ATOMIC_RELEASE);
    links()[index] = (struct stored_link){message.target, *first, message.after};
    __atomic_store_n(first, index + 1, __ATOMIC_RELEASE);
    return &links()[index];
}

bool code_announce_link(uint32_t source, unsigned after, uint32_t target, bool is_own)
{
    struct message_link message = {source, after, target};
    if (source >= block_capacity()) {
        if (is_own)
            message_send(MESSAGE_LINK, &message, sizeof message);
        return is_own;
    }
    const struct stored_link *link = find_link(source, after);
    if (!link && ring_hold()) {
        link = send_link(message);
        ring_release();
    }
    return link && link->target == target;
}
