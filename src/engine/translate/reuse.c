#include "engine/translate/reuse.h"

#include "engine/base/support.h"
#include "engine/cache/emit.h"
#include "engine/cache/routines.h"
#include "engine/cache/space.h"
#include "engine/log/code.h"

#include <sys/mman.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define BUCKET_BYTES 8
#define MOST_VERSIONS 3 /* with one key */
#define LONGEST_WALK 64
#define WINDOW_SIZE ((size_t)64 << 10)
#define WINDOW_COUNT 4096

enum proof { PROOF_NONE, PROOF_IN_PLACE, PROOF_ANYWHERE };

/* Followed by the portable form, then the program's bytes. Only `proof` ever changes. */
struct offer {
    uint32_t next; /* in the bucket: its offset in the arena, or 0 */
    uint32_t proof;
    uint64_t maker_pc;
    uint64_t check; /* of all that follows, since a stray store of any process can reach it */
    struct reuse_key key;
    uint16_t portable_size, code_size;
    uint32_t lands;
};

static size_t offer_size(const struct offer *offer)
{
    return sizeof *offer + offer->portable_size + offer->code_size;
}

static size_t checked_size(const struct offer *offer)
{
    return offer_size(offer) - offsetof(struct offer, key);
}

/* System V memory faults in one page at a time, which costs twice as much as many at once. */
static void *populated(void *place)
{
    static bool is_populated[WINDOW_COUNT];
    uint8_t *start = (uint8_t *)engine.channel;
    size_t window = (size_t)((uint8_t *)place - start) / WINDOW_SIZE;
    if (window < WINDOW_COUNT && !is_populated[window]) {
        is_populated[window] = true;
        raw_syscall(SYS_madvise, start + window * WINDOW_SIZE, WINDOW_SIZE, MADV_POPULATE_READ);
    }
    return place;
}

static uint32_t *bucket_of(const struct reuse_key *key)
{
    uint32_t *buckets = channel_stored_code(engine.channel)->translation_buckets;
    return populated(&buckets[key->address / BUCKET_BYTES % STORED_TRANSLATION_BUCKETS]);
}

static uint8_t *arena(void)
{
    return stored_translations(channel_stored_code(engine.channel),
                               engine.channel->settings.stored_blocks);
}

static size_t arena_size(void)
{
    return (size_t)engine.channel->settings.stored_blocks * STORED_TRANSLATION_BYTES_PER_BLOCK;
}

struct search {
    uint32_t next, steps;
};

/* The next offer with the key, whatever its bytes. */
static struct offer *next_offer(const struct reuse_key *key, struct search *search)
{
    if (!search->steps)
        search->next = __atomic_load_n(bucket_of(key), __ATOMIC_ACQUIRE);
    while (search->steps++ < LONGEST_WALK && search->next &&
           search->next + sizeof(struct offer) <= arena_size()) {
        struct offer *offer = populated(arena() + search->next);
        if (search->next + offer_size(offer) > arena_size())
            break;
        search->next = offer->next;
        if (memcmp(&offer->key, key, sizeof *key) == 0)
            return offer;
    }
    return NULL;
}

bool reuse_prepare(struct reuse *reuse, const struct translate_request *request,
                   const struct code_window *window, const uint8_t *bytes, size_t size)
{
    const struct channel_settings *settings = &engine.channel->settings;
    uint64_t pc = request->pc;
    if (!code_is_repeated(window->mapping) || window->can_change || engine.checked_count ||
        settings->by_function || settings->has_probes || request->variant & VARIANT_ONE_STEP)
        return false;
    struct code_place place = code_stored_place(window->mapping, pc);
    space_lookup_table(request->variant, true,
                       routines.lookup_miss[true]); /* filled, as translating would see to */
    reuse->key = (struct reuse_key){.address = place.address,
                                    .pc = pc < PORTABLE_LEAST_MOVING_PC ? pc : 0,
                                    .mapping = place.mapping,
                                    .lookup_table = (uint32_t)(uintptr_t)space_lookup_table(
                                        request->variant, false, routines.lookup_miss[false]),
                                    .variant = request->variant,
                                    .distance = request->distance,
                                    .level = engine.level,
                                    .has_chaos = settings->has_chaos,
                                    .is_near = fits_32((int64_t)(pc - (uint64_t)space.hot.next)),
                                    .placement = request->placement};
    reuse->bytes = bytes;
    reuse->size = size < window->range_end - pc ? size : window->range_end - pc;
    return true;
}

struct block *reuse_take(const struct reuse *reuse, const struct translate_request *request,
                         uint8_t **at, bool *lands)
{
    struct search search = {0};
    for (const struct offer *offer; (offer = next_offer(&reuse->key, &search));) {
        const uint8_t *portable = (const uint8_t *)(offer + 1);
        enum proof needed = offer->maker_pc == request->pc ? PROOF_IN_PLACE : PROOF_ANYWHERE;
        if (__atomic_load_n(&offer->proof, __ATOMIC_RELAXED) < needed ||
            offer->code_size > reuse->size ||
            memcmp(portable + offer->portable_size, reuse->bytes, offer->code_size) != 0 ||
            offer->check != XXH3_64bits(&offer->key, checked_size(offer)))
            continue;
        *lands = offer->lands;
        return portable_read(portable, request->pc, request->approach, at);
    }
    return NULL;
}

static void publish(struct offer *offer)
{
    uint32_t *used = &channel_stored_code(engine.channel)->translations_size;
    uint32_t size = (offer_size(offer) + 7) & ~7U, *bucket = bucket_of(&offer->key);
    if (__atomic_load_n(used, __ATOMIC_RELAXED) >= arena_size())
        return;
    size_t offset = sizeof(uint64_t) + __atomic_fetch_add(used, size, __ATOMIC_RELAXED);
    if (offset + size > arena_size())
        return;
    offer->check = XXH3_64bits(&offer->key, checked_size(offer));
    offer = memcpy(arena() + offset, offer, offer_size(offer));
    while (!__atomic_compare_exchange_n(bucket, &offer->next, (uint32_t)offset, false,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
}

void reuse_offer(const struct reuse *reuse, const struct block *block,
                 const struct body_start *start, const uint8_t *end, bool lands)
{
    static struct {
        struct offer head;
        uint8_t rest[2 * PORTABLE_MAX_SIZE];
    } own;
    /* Beyond the shared tables, only the process that announced a block may declare its links. */
    bool may_share =
        block->size <= reuse->size && block->id < engine.channel->settings.stored_blocks;
    size_t size = may_share ? portable_write(block, start, end, own.rest) : 0;
    if (!size)
        return;
    own.head = (struct offer){.maker_pc = block->pc,
                              .key = reuse->key,
                              .portable_size = size,
                              .code_size = block->size,
                              .lands = lands};
    memcpy(own.rest + size, reuse->bytes, block->size);

    unsigned versions = 0;
    struct search search = {0};
    for (struct offer *offer; (offer = next_offer(&reuse->key, &search)); versions++) {
        if (offer_size(offer) != offer_size(&own.head) ||
            memcmp(&offer->key, &own.head.key, checked_size(offer)) != 0)
            continue;
        enum proof proof = offer->maker_pc == block->pc ? PROOF_IN_PLACE : PROOF_ANYWHERE;
        if (proof > __atomic_load_n(&offer->proof, __ATOMIC_RELAXED))
            __atomic_store_n(&offer->proof, proof, __ATOMIC_RELAXED);
        return;
    }
    if (versions < MOST_VERSIONS)
        publish(&own.head);
}
