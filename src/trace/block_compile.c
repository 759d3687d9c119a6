/* block_compile.c: check one block description and build its tables. */
#include "trace/block.h"
#include "trace/bytes.h"
#include "trace/stride.h"

#include <stdlib.h>

struct draft {
    struct parser parser;
    ff_level level;
    uint64_t address;
    uint32_t place;
    unsigned next_slot;
    size_t most_accesses, value_bytes;
    struct stop at;
    unsigned count;
    ff_instruction next; /* what its steps have said so far */
    struct stop stops[FF_MAX_BLOCK_INSTRUCTIONS + 1];
    ff_instruction instructions[FF_MAX_BLOCK_INSTRUCTIONS];
    uint16_t slots[BLOCK_MAX_WORDS];
    struct derivation derivations[BLOCK_MAX_DERIVED];
    struct site sites[BLOCK_MAX_ACCESSES];
    struct site_detail details[BLOCK_MAX_ACCESSES];
    struct assignment assignments[BLOCK_MAX_ASSIGNMENTS];
};

static bool add_word(struct draft *draft, unsigned slot)
{
    if (draft->at.words == BLOCK_MAX_WORDS || slot >= SLOT_COUNT)
        return false;
    draft->slots[draft->at.words++] = slot;
    return true;
}

/* Code that never moves is spared the extra term. */
static struct formula take_formula(struct draft *draft)
{
    struct formula formula = get_formula(&draft->parser);
    uint64_t offset = (uint64_t)formula.offset;
    uint16_t shift = draft->place ? VALUE_SHIFT : VALUE_ZERO;
    if (formula.base == VALUE_ADDRESS) {
        offset += draft->address;
        formula.base = shift;
    }
    if (formula.index == VALUE_ADDRESS) {
        offset += draft->address * (uint64_t)formula.scale;
        formula.index = shift;
    }
    formula.offset = (int64_t)offset;
    return formula;
}

static bool add_derivation(struct draft *draft)
{
    if (draft->at.derivations == BLOCK_MAX_DERIVED)
        return false;
    struct derivation *derivation = &draft->derivations[draft->at.derivations++];
    derivation->formula = take_formula(draft);
    unsigned dropped_bits = get_below(&draft->parser, 64);
    unsigned how = get_below(&draft->parser, 128);
    derivation->mask = ~0ULL >> dropped_bits;
    derivation->sign = how & 1 ? 1ULL << (63 - dropped_bits) : 0;
    derivation->shift = how >> 1;
    return true;
}

static unsigned get_value_of_size(struct draft *draft, unsigned size)
{
    draft->value_bytes += size;
    return get_below(&draft->parser, VALUE_COUNT - (size - 1) / 8);
}

static bool add_site(struct draft *draft, enum step step)
{
    struct parser *parser = &draft->parser;
    if (draft->at.sites == BLOCK_MAX_ACCESSES)
        return false;
    struct site *site = &draft->sites[draft->at.sites];
    struct site_detail *detail = &draft->details[draft->at.sites++];
    site->fixed.instruction = draft->count;
    site->fixed.kind = get_below(parser, FF_MODIFY + 1);
    site->fixed.size = get_below(parser, ACCESS_MAX_SIZE + 1);
    site->address = take_formula(draft);
    if (!site->fixed.size || draft->level == FF_LEVEL_FLOW)
        return false;

    *detail = (struct site_detail){.step = step, .lanes = 1};
    if (step != STEP_ACCESS) {
        if (draft->level == FF_LEVEL_FULL)
            return false;
        draft->at.varies = draft->next.accesses_vary = true;
        detail->control = get_below(parser, VALUE_COUNT);
    } else if (draft->level == FF_LEVEL_FULL) {
        if (site->fixed.kind != FF_STORE)
            detail->loaded = get_value_of_size(draft, site->fixed.size);
        if (site->fixed.kind != FF_LOAD)
            detail->stored = get_value_of_size(draft, site->fixed.size);
    }
    if (step == STEP_LANES || step == STEP_PACKED_LANES) {
        detail->first_lane = get_below(parser, 32);
        detail->lanes = get_below(parser, 33 - detail->first_lane);
    }
    draft->most_accesses += detail->lanes;
    return draft->most_accesses <= BLOCK_MAX_ACCESSES &&
           draft->value_bytes <= BLOCK_MAX_VALUE_BYTES;
}

static bool add_assignment(struct draft *draft)
{
    if (draft->at.assignments == BLOCK_MAX_ASSIGNMENTS || draft->level != FF_LEVEL_FULL)
        return false;
    struct assignment *assignment = &draft->assignments[draft->at.assignments++];
    assignment->to = get_below(&draft->parser, VALUE_REGISTERS_END);
    assignment->from = get_below(&draft->parser, VALUE_COUNT);
    return assignment->to != VALUE_ZERO;
}

static bool add_instruction(struct draft *draft, uint8_t tag)
{
    if (draft->count == FF_MAX_BLOCK_INSTRUCTIONS || !(tag & 15))
        return false;
    draft->next.length = tag & 15;
    draft->next.kind = tag >> 4;
    draft->instructions[draft->count++] = draft->next;
    draft->stops[draft->count] = draft->at;
    draft->next = (ff_instruction){0};
    return true;
}

static bool add_step(struct draft *draft, uint8_t tag)
{
    switch (tag) {
    case STEP_WORD:
        return add_word(draft, draft->next_slot++);
    case STEP_TALLY_WORD:
        return add_word(draft, get_below(&draft->parser, TALLY_SLOTS));
    case STEP_DERIVE:
        return add_derivation(draft);
    case STEP_ACCESS:
    case STEP_REPEAT:
    case STEP_LANES:
    case STEP_PACKED_LANES:
        return add_site(draft, tag);
    case STEP_ASSIGN:
        return add_assignment(draft);
    case STEP_STACK:
        draft->at.stack_value = get_below(&draft->parser, VALUE_COUNT);
        draft->at.stack_offset = (int32_t)get_signed(&draft->parser);
        return true;
    case STEP_UNDESCRIBED:
        draft->next.undescribed = true;
        return true;
    default:
        return tag < STEP_WORD && add_instruction(draft, tag);
    }
}

static void *place(uint8_t **room, const void *table, size_t size)
{
    uint8_t *start = *room;
    *room += (size + 7) & ~(size_t)7;
    return memcpy(start, table, size);
}

static void mark_calls(struct block *block)
{
    for (unsigned count = 1; count <= block->public.count; count++) {
        unsigned kind = block->public.instructions[count - 1].kind;
        if (kind == FF_INSTRUCTION_CALL || kind == FF_INSTRUCTION_CALL_INDIRECT)
            block->calls[count / 64] |= 1ULL << count % 64;
    }
}

/* Below level full most runs touch only the strides and templates. The other tables then stay out
 * of the trace's pool, so that fewer pages hold the blocks. */
static struct block *allocate(ff_trace *trace, const struct draft *draft, size_t tables_size,
                              uint8_t **tables)
{
    if (draft->level == FF_LEVEL_FULL) {
        struct block *block = trace_allocate(trace, sizeof *block + tables_size);
        *tables = block ? (uint8_t *)(block + 1) : NULL;
        return block;
    }
    *tables = calloc(1, tables_size);
    if (!*tables || !buffer_append(&trace->allocations, tables, sizeof *tables)) {
        free(*tables);
        return NULL;
    }
    struct stride *strides =
        trace_allocate(trace, draft->count * sizeof *strides + sizeof(struct block) +
                                  templates_size(draft->at.sites));
    return strides ? (struct block *)(strides + draft->count) : NULL;
}

/* The tables that every run touches come first. */
static struct block *build(ff_trace *trace, const struct draft *draft)
{
    const struct stop *all = &draft->at;
    size_t stops = (draft->count + 1) * sizeof(struct stop);
    size_t slots = all->words * sizeof(uint16_t), sites = all->sites * sizeof(struct site);
    size_t derivations = all->derivations * sizeof(struct derivation);
    size_t assignments = all->assignments * sizeof(struct assignment);
    size_t details = all->sites * sizeof(struct site_detail);
    size_t instructions = draft->count * sizeof(ff_instruction);
    size_t alignment = 24;
    size_t terms = draft->level == FF_LEVEL_FULL ? 0 : terms_size(draft->sites, all->sites);
    uint8_t *room;
    struct block *block = allocate(trace, draft,
                                   stops + slots + sites + derivations + assignments + details +
                                       instructions + terms + alignment,
                                   &room);
    if (!block)
        return NULL;
    block->stops = place(&room, draft->stops, stops);
    block->slots = place(&room, draft->slots, slots);
    block->sites = place(&room, draft->sites, sites);
    block->derivations = place(&room, draft->derivations, derivations);
    block->assignments = place(&room, draft->assignments, assignments);
    block->details = place(&room, draft->details, details);
    block->public.instructions = place(&room, draft->instructions, instructions);
    block->public.count = draft->count;
    mark_calls(block);
    if (draft->level != FF_LEVEL_FULL)
        strides_compile(block, (struct term *)room);
    return block;
}

ff_status block_compile(ff_trace *trace, uint32_t id, struct parser description,
                        struct block **block)
{
    struct draft draft; /* too large to clear for each block */
    memset(&draft, 0, offsetof(struct draft, stops));
    draft.level = trace->summary.level;
    draft.at.stack_value = VALUE_STACK;
    draft.stops[0] = draft.at;

    struct parser *parser = &draft.parser;
    *parser = description;
    draft.address = get_number(parser);
    uint32_t number = get_below(parser, BUFFER_COUNT(trace->mappings, void *) + 1);
    const ff_mapping *mapping = number ? ff_trace_mapping(trace, number - 1) : NULL;
    draft.place = mapping ? ((const struct mapping *)mapping)->place : 0;
    draft.next_slot = get_below(parser, SLOT_COUNT);
    size_t code_size, offset = 0;
    const uint8_t *code = (const uint8_t *)get_string(parser, &code_size);
    while (parser_has_more(parser))
        if (!add_step(&draft, get_byte(parser)))
            return FF_ERR_CORRUPT;
    for (unsigned i = 0; i < draft.count && offset <= code_size; i++) {
        draft.instructions[i].address = draft.address + offset;
        draft.instructions[i].bytes = code + offset;
        offset += draft.instructions[i].length;
    }
    if (parser->bad || !draft.count || offset != code_size)
        return FF_ERR_CORRUPT;

    if (!(*block = build(trace, &draft)))
        return FF_ERR_NOMEM;
    for (unsigned i = 0; i < draft.at.words; i++)
        if (draft.slots[i] >= trace->slots_used)
            __atomic_store_n(&trace->slots_used, draft.slots[i] + 1U, __ATOMIC_RELAXED);
    (*block)->public.id = id;
    (*block)->public.mapping = mapping;
    (*block)->public.original = &(*block)->public;
    (*block)->place = draft.place;
    return FF_OK;
}
