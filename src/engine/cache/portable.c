#include "engine/cache/portable.h"

#include "engine/base/support.h"
#include "engine/cache/emit.h"
#include "engine/cache/entries.h"
#include "engine/cache/routines.h"
#include "engine/cache/space.h"

#define GUEST_REACH (1ULL << 32) /* of an address in the block's own file, from the block */
#define MOST_FIXUPS 512

/* What an address is relative to. The parts are also what is copied. */
enum base {
    PART_DATA,
    PART_HOT,
    PART_COLD,
    PART_LITERALS,
    PART_COUNT,
    BASE_GUEST = PART_COUNT,
    BASE_ROUTINES, /* and on, one for each */
    BASE_COUNT = BASE_ROUTINES + sizeof(struct routines) / sizeof(void *),
};

/* The field holds the distance from the base. */
struct fixup {
    uint16_t offset;
    uint8_t part : 4, form : 4; /* enum field_form */
    uint8_t base;
};

/* Followed by the fragments, the fixups and the parts. */
struct portable {
    uint16_t sizes[PART_COUNT];
    uint16_t fragment_count, fixup_count;
    uint32_t guest_reach; /* the furthest from the block that code addresses by rip, or 0 */
};

struct writing {
    struct portable head;
    uint64_t bases[BASE_COUNT];
    uint8_t *copies[PART_COUNT];
    struct fixup fixups[MOST_FIXUPS];
};

struct body_start portable_start(uint8_t *data_end)
{
    emitted_fields.count = 0;
    return (struct body_start){data_end, space.data.next, space.cold.next, space.cold.end,
                               space.fragments.next};
}

/* ---- Writing ---- */

static bool is_in_cache(uint64_t address)
{
    return (address >= (uint64_t)space.hot.start && address < (uint64_t)space.cold_limit) ||
           (address >= (uint64_t)space.index && address < (uint64_t)space.fragments.end);
}

/* BASE_COUNT if it is relative to nothing. */
static enum base base_of(const struct writing *writing, uint64_t address)
{
    for (enum base base = BASE_ROUTINES; base < BASE_COUNT; base++)
        if (address && address == writing->bases[base])
            return base;
    for (enum base part = 0; part < PART_COUNT; part++)
        if (address - writing->bases[part] <= writing->head.sizes[part])
            return part;
    bool is_near = address - writing->bases[BASE_GUEST] + GUEST_REACH < 2 * GUEST_REACH;
    return is_near && !is_in_cache(address) ? BASE_GUEST : BASE_COUNT;
}

static uint64_t address_in_field(const uint8_t *field, enum field_form form)
{
    int64_t wide;
    int32_t narrow;
    if (form == FIELD_ADDRESS)
        return *(uint64_t *)memcpy(&wide, field, sizeof wide);
    memcpy(&narrow, field, sizeof narrow);
    return (uint64_t)(form == FIELD_DISTANCE ? field + sizeof narrow : space.data.start) +
           (uint64_t)(int64_t)narrow;
}

static bool add_fixup(struct writing *writing, enum base part, size_t offset, enum field_form form)
{
    uint64_t address = address_in_field((const uint8_t *)writing->bases[part] + offset, form);
    enum base base = base_of(writing, address);
    bool stays = writing->bases[BASE_GUEST] < PORTABLE_LEAST_MOVING_PC;
    if (base == BASE_COUNT || (base == BASE_GUEST && stays && form == FIELD_ADDRESS))
        return form == FIELD_ADDRESS && !is_in_cache(address);
    int64_t distance = (int64_t)(address - writing->bases[base]);
    if (writing->head.fixup_count == MOST_FIXUPS || (form != FIELD_ADDRESS && !fits_32(distance)))
        return false;
    memcpy(writing->copies[part] + offset, &distance, form == FIELD_ADDRESS ? 8 : 4);
    writing->fixups[writing->head.fixup_count++] = (struct fixup){offset, part, form, base};
    uint32_t reach = (uint32_t)(distance < 0 ? -distance : distance) + 1;
    if (base == BASE_GUEST && form == FIELD_DISTANCE && reach > writing->head.guest_reach)
        writing->head.guest_reach = reach;
    return true;
}

static bool add_emitted_fixups(struct writing *writing)
{
    if (emitted_fields.count > COUNT_OF(emitted_fields.list))
        return false;
    for (unsigned i = 0; i < emitted_fields.count; i++) {
        struct emitted_field field = emitted_fields.list[i];
        enum base part = field.at < space.hot.end ? PART_HOT : PART_COLD;
        uint64_t offset = (uint64_t)field.at - writing->bases[part];
        if (field.form == FIELD_PADDING || offset >= writing->head.sizes[part] ||
            !add_fixup(writing, part, offset, field.form))
            return false;
    }
    return true;
}

/* Whatever looks like an address is taken for one. A mistake makes two processes' bytes differ. */
static bool add_stored_fixups(struct writing *writing, enum base part)
{
    for (size_t offset = 0; offset < writing->head.sizes[part]; offset += sizeof(uint64_t)) {
        if (part == PART_DATA && offset == offsetof(struct block, entries))
            memset(writing->copies[part] + offset, 0, sizeof(uint64_t));
        else if (!add_fixup(writing, part, offset, FIELD_ADDRESS))
            return false;
    }
    return true;
}

size_t portable_write(const struct block *block, const struct body_start *start, const uint8_t *end,
                      uint8_t out[PORTABLE_MAX_SIZE])
{
    static struct writing writing;
    static uint8_t copies[PORTABLE_MAX_SIZE];
    const uint8_t *const firsts[] = {(const uint8_t *)block, block->entry, start->cold,
                                     space.cold.end};
    const uint8_t *const ends[] = {start->data_end, end, space.cold.next, start->literals};
    size_t size = 0, fragments_size = (size_t)(space.fragments.next - start->fragments);
    writing.head = (struct portable){.fragment_count = fragments_size / sizeof(struct fragment)};
    for (enum base part = 0; part < PART_COUNT; part++) {
        size_t part_size = (size_t)(ends[part] - firsts[part]);
        if (part_size > sizeof copies - size)
            return 0;
        writing.head.sizes[part] = part_size;
        writing.bases[part] = (uint64_t)firsts[part];
        writing.copies[part] = memcpy(copies + size, firsts[part], part_size);
        size += part_size;
    }
    writing.bases[BASE_GUEST] = block->pc;
    memcpy(writing.bases + BASE_ROUTINES, &routines, sizeof routines);
    if (space.data.next != start->data || !add_emitted_fixups(&writing) ||
        !add_stored_fixups(&writing, PART_DATA) || !add_stored_fixups(&writing, PART_LITERALS))
        return 0;

    size_t fixups_size = writing.head.fixup_count * sizeof(struct fixup);
    if (sizeof writing.head + fragments_size + fixups_size + size > PORTABLE_MAX_SIZE)
        return 0;
    struct fragment *fragment = mempcpy(out, &writing.head, sizeof writing.head);
    const struct fragment *own = (const struct fragment *)start->fragments;
    memset(fragment, 0, fragments_size);
    for (unsigned i = 0; i < writing.head.fragment_count; i++, fragment++) {
        fragment->start = (uint32_t)(space.hot.start + own[i].start - block->entry);
        fragment->progress = own[i].progress;
    }
    uint8_t *next = mempcpy(mempcpy(fragment, writing.fixups, fixups_size), copies, size);
    return (size_t)(next - out);
}

/* ---- Reading ---- */

static void apply(struct fixup fixup, const uint64_t bases[BASE_COUNT])
{
    uint8_t *field = (uint8_t *)bases[fixup.part] + fixup.offset;
    if (fixup.form == FIELD_ADDRESS) {
        uint64_t address;
        memcpy(&address, field, sizeof address);
        address += bases[fixup.base];
        memcpy(field, &address, sizeof address);
        return;
    }
    const uint8_t *origin = fixup.form == FIELD_DISTANCE ? field + 4 : space.data.start;
    uint32_t value;
    memcpy(&value, field, sizeof value);
    value += (uint32_t)(bases[fixup.base] - (uint64_t)origin);
    memcpy(field, &value, sizeof value);
}

/* Each exit's `displacement` is still relative to the body, which was made without padding. */
static bool suits_exits(const uint8_t *body, const struct block *block, const struct exit *exits)
{
    for (const struct exit *exit = exits; exit < exits + block->exit_count; exit++)
        if (exit->displacement && !is_patchable(body + (size_t)exit->displacement, exit->is_jump))
            return false;
    return true;
}

struct block *portable_read(const uint8_t *portable, uint64_t pc, unsigned approach, uint8_t **at)
{
    const struct portable *head = (const struct portable *)portable;
    const struct fragment *fragments = (const struct fragment *)(head + 1);
    const struct fixup *fixups = (const struct fixup *)(fragments + head->fragment_count);
    const uint8_t *part = (const uint8_t *)(fixups + head->fixup_count);
    int64_t distance = (int64_t)(pc - (uint64_t)space.hot.next);
    if (head->guest_reach && !fits_32((distance < 0 ? -distance : distance) + head->guest_reach +
                                      2L * PORTABLE_MAX_SIZE))
        return NULL;

    struct block *block =
        memcpy(space_allocate(head->sizes[PART_DATA]), part, head->sizes[PART_DATA]);
    uint64_t stored_pc = block->pc;
    *at = space.hot.next;
    space_add_fragment(*at, block, block->placement.progress);
    block->pc = pc;
    if (approach)
        entries_emit(at, block, approach);
    block->pc = stored_pc;
    while (!suits_exits(*at, block, (const struct exit *)((uint8_t *)block + (size_t)block->exits)))
        EMIT(at, 0x90);

    space.cold.end -= head->sizes[PART_LITERALS];
    uint64_t bases[BASE_COUNT] = {(uint64_t)block, (uint64_t)*at, (uint64_t)space.cold.next,
                                  (uint64_t)space.cold.end, pc};
    memcpy(bases + BASE_ROUTINES, &routines, sizeof routines);
    for (enum base next = PART_HOT; next < PART_COUNT; next++)
        memcpy((void *)bases[next], part += head->sizes[next - 1], head->sizes[next]);
    for (unsigned i = 0; i < head->fixup_count; i++)
        apply(fixups[i], bases);
    for (unsigned i = 0; i < head->fragment_count; i++)
        space_add_fragment(*at + fragments[i].start, block, fragments[i].progress);
    space.cold.next += head->sizes[PART_COLD];
    *at += head->sizes[PART_HOT];
    return block;
}
