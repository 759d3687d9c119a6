/* plan.c: find what a probe must report of a function, by rehearsing a call of it.
 *
 * The rehearsal formats each value and tests the condition on a machine whose every word is a
 * *token* that says where the word came from. An address that is read there is thus a token plus an
 * offset, which is a peek. */
#include "abi/general.h"
#include "analysis/calls/callee.h"

/* A token, from its top byte down: the mark, a register or GENERAL_COUNT plus a peek's index, two
 * bytes of offset within that peek's base, and four that leave room to add to it or subtract. */
#define TOKEN_MARK 0x5aU
#define TOKEN_MIDDLE 0x7f7f7f7fU

enum {
    FURTHEST = INT16_MAX, /* from a pointer */
    WIDEST_GAP = 16,      /* between reads that share a peek */
};

struct rehearsal {
    struct callee *callee;
    bool at_return;
    uint32_t *bases; /* of each peek: the upper half of the token that it starts from */
};

static uint64_t token(unsigned source, int64_t offset)
{
    return (uint64_t)(TOKEN_MARK << 24 | source << 16 | (uint16_t)offset) << 32 | TOKEN_MIDDLE;
}

static bool rehearse_register(void *context, unsigned number, size_t offset, size_t size,
                              void *bytes)
{
    const struct rehearsal *rehearsal = context;
    uint64_t word = number < GENERAL_COUNT ? token(general_of_dwarf(number), 0) : 0;
    memset(bytes, 0, size);
    if (offset == 0)
        memcpy(bytes, &word, MIN(size, sizeof word));
    rehearsal->callee->wants |= number > DWARF_RIP ? PROBE_VECTORS : 0;
    return true;
}

/* Returns its index, or -1 if there are too many. */
static int add_peek(const struct rehearsal *rehearsal, uint32_t base, int32_t start, int32_t end,
                    unsigned unit)
{
    struct callee *callee = rehearsal->callee;
    for (unsigned i = 0; i < callee->peek_count; i++) {
        struct peek *peek = &callee->peeks[i];
        int32_t its_end = peek->offset + (int32_t)peek->size;
        if (rehearsal->bases[i] == base && peek->at_return == rehearsal->at_return &&
            peek->string == unit && start >= peek->offset &&
            start <= (unit ? peek->offset : its_end + WIDEST_GAP)) {
            peek->size = (uint32_t)(MAX(end, its_end) - peek->offset);
            return (int)i;
        }
    }
    if (callee->peek_count == PROBE_MOST_PEEKS)
        return -1;
    unsigned source = base >> 16 & 0xff;
    struct peek peek = {PEEK_REGISTER, (uint8_t)source, rehearsal->at_return,
                        (uint8_t)unit, .offset = start, .size = (uint32_t)(end - start)};
    if (source >= GENERAL_COUNT) {
        peek.base = PEEK_POINTER;
        peek.source -= GENERAL_COUNT;
        peek.within = (uint32_t)((int16_t)base - callee->peeks[peek.source].offset);
    }
    rehearsal->bases[callee->peek_count] = base;
    callee->peeks[callee->peek_count] = peek;
    return (int)callee->peek_count++;
}

static size_t rehearse_read(void *context, uint64_t address, size_t size, unsigned unit,
                            void *bytes)
{
    const struct rehearsal *rehearsal = context;
    uint32_t base = (uint32_t)(address >> 32);
    int64_t start = (int64_t)(uint32_t)address - TOKEN_MIDDLE, end = start + (int64_t)size;
    if (base >> 24 != TOKEN_MARK ||
        (base >> 16 & 0xff) >= GENERAL_COUNT + rehearsal->callee->peek_count || start < -FURTHEST ||
        end > FURTHEST)
        return 0;
    int index = add_peek(rehearsal, base, (int32_t)start, (int32_t)end, unit);
    if (index < 0 || unit)
        return 0;
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = token(GENERAL_COUNT + (unsigned)index, start + (int64_t)at);
        memcpy((uint8_t *)bytes + at, &word, MIN(size - at, sizeof word));
    }
    return size;
}

ff_status callee_plan(struct callee *callee, const char *where, ff_error *error)
{
    uint32_t bases[PROBE_MOST_PEEKS];
    struct rehearsal entry = {callee, false, bases}, exit = {callee, true, bases};
    struct call_machines machines = {
        .entry = {rehearse_read, .read_register = rehearse_register, &entry},
        .exit = {rehearse_read, .read_register = rehearse_register, &exit},
    };
    bool holds;
    ff_status status = where ? callee_test(callee, where, &machines, &holds, error) : FF_OK;
    g_autoptr(GString) text = g_string_new(NULL);
    callee_format(callee, &callee->signature->result, &machines, text);
    for (size_t i = 0; i < callee->signature->count; i++)
        callee_format(callee, &callee->signature->arguments[i], &machines, text);
    callee->wants |= PROBE_STACK;
    return status == FF_ERR_UNAVAILABLE ? FF_OK : status;
}
