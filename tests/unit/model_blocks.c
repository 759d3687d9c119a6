#include "model_blocks.h"

#include "random.h"
#include "records.h"
#include "trace/bytes.h"

#define MOST_WORDS_OF_A_VALUE 8

struct sketch {
    struct model_block *block;
    ff_level level;
    GRand *random;
    unsigned words, derived, next_slot;
};

static void append_formula(GByteArray *out, struct formula formula)
{
    uint8_t encoded[4 * MAX_NUMBER_SIZE];
    g_byte_array_append(out, encoded, put_formula(encoded, formula) - encoded);
}

static void describe_site(GByteArray *out, const struct model_step *step, ff_level level)
{
    append_number(out, step->kind);
    append_number(out, step->size);
    append_formula(out, step->formula);
    if (level == FF_LEVEL_FULL && step->kind != FF_STORE)
        append_number(out, step->loaded);
    if (level == FF_LEVEL_FULL && step->kind != FF_LOAD)
        append_number(out, step->stored);
    if (step->tag != STEP_ACCESS)
        append_number(out, step->control);
    if (step->tag == STEP_LANES || step->tag == STEP_PACKED_LANES) {
        append_number(out, step->first_lane);
        append_number(out, step->lanes);
    }
}

static void describe_step(GByteArray *out, const struct model_step *step, ff_level level)
{
    g_byte_array_append(out, &step->tag, 1);
    if (step->tag == STEP_TALLY_WORD) {
        append_number(out, step->slot);
    } else if (step->tag == STEP_DERIVE) {
        append_formula(out, step->formula);
        append_number(out, 64 - step->bits);
        append_number(out, step->shift * 2 + step->is_signed);
    } else if (step->tag == STEP_ASSIGN) {
        append_number(out, step->value);
        append_number(out, step->formula.base);
    } else if (step->tag == STEP_STACK) {
        append_number(out, step->formula.base);
        append_number(out, zigzag(step->formula.offset));
    } else if (step->size) {
        describe_site(out, step, level);
    }
}

static unsigned add(struct sketch *sketch, struct model_step step)
{
    if (step.tag == STEP_WORD)
        step.slot = sketch->next_slot++;
    if (step.tag == STEP_WORD || step.tag == STEP_TALLY_WORD)
        step.value = VALUE_WORDS + sketch->words++;
    if (step.tag == STEP_DERIVE)
        step.value = VALUE_DERIVED + sketch->derived++;
    g_array_append_val(sketch->block->steps, step);
    return step.value;
}

static unsigned known_value(const struct sketch *sketch)
{
    static const unsigned always[] = {VALUE_ZERO, VALUE_STACK, VALUE_FS, VALUE_GS};
    GRand *random = sketch->random;
    if (sketch->derived && one_in(random, 3))
        return VALUE_DERIVED + random_below(random, sketch->derived);
    if (sketch->words && !one_in(random, 3))
        return VALUE_WORDS + random_below(random, sketch->words);
    return sketch->level == FF_LEVEL_FULL ? random_below(random, VALUE_REGISTERS_END)
                                          : always[random_below(random, G_N_ELEMENTS(always))];
}

static struct formula random_formula(const struct sketch *sketch)
{
    struct formula formula = {.base = known_value(sketch)};
    formula.index = known_value(sketch);
    formula.scale = (int32_t)random_number(sketch->random);
    formula.offset = (int64_t)random_number(sketch->random);
    return formula;
}

static void add_derivation(struct sketch *sketch)
{
    struct model_step step = {.tag = STEP_DERIVE, .formula = random_formula(sketch)};
    step.bits = 1 + random_below(sketch->random, 64);
    step.shift = random_below(sketch->random, step.bits);
    step.is_signed = one_in(sketch->random, 2);
    add(sketch, step);
}

static unsigned value_of_size(struct sketch *sketch, unsigned size)
{
    if (size <= 8)
        return known_value(sketch);
    unsigned first = VALUE_WORDS + sketch->words;
    for (unsigned done = 0; done < size; done += 8)
        add(sketch, (struct model_step){.tag = STEP_WORD});
    return first;
}

static void add_access(struct sketch *sketch)
{
    struct model_step step = {.tag = STEP_ACCESS, .formula = random_formula(sketch)};
    bool has_room = sketch->words < BLOCK_MAX_WORDS / 2;
    unsigned most = has_room && one_in(sketch->random, 4) ? MOST_WORDS_OF_A_VALUE * 8 : 8;
    step.kind = random_below(sketch->random, FF_MODIFY + 1);
    step.size = 1 + random_below(sketch->random, most);
    if (sketch->level == FF_LEVEL_FULL) {
        step.loaded = value_of_size(sketch, step.size);
        step.stored = value_of_size(sketch, step.size);
    }
    add(sketch, step);
}

static void add_repeat(struct sketch *sketch)
{
    static const struct {
        unsigned tally, operands, kinds[2];
    } forms[] = {{TALLY_REPEAT_LOAD, 1, {FF_LOAD}},
                 {TALLY_REPEAT_STORE, 1, {FF_STORE}},
                 {TALLY_REPEAT_MOVE, 2, {FF_LOAD, FF_STORE}},
                 {TALLY_REPEAT_COMPARE, 2, {FF_LOAD, FF_LOAD}}};
    unsigned form = random_below(sketch->random, G_N_ELEMENTS(forms));
    unsigned size_log = random_below(sketch->random, 4);
    struct model_step word = {.tag = STEP_TALLY_WORD, .slot = forms[form].tally + size_log};
    struct model_step site = {.tag = STEP_REPEAT, .size = 1 << size_log};
    site.control = add(sketch, word);
    for (unsigned i = 0; i < forms[form].operands; i++) {
        site.kind = forms[form].kinds[i];
        site.formula = random_formula(sketch);
        add(sketch, site);
    }
}

/* A masked move is one site; a gather has one for each lane. */
static void add_lanes(struct sketch *sketch)
{
    GRand *random = sketch->random;
    unsigned lanes = 1 + random_below(random, 32), kind = random_below(random, 2);
    struct model_step word = {
        .tag = STEP_TALLY_WORD, .slot = TALLY_LANES_LOAD + kind, .bits = lanes};
    struct model_step site = {.kind = kind, .control = add(sketch, word)};
    site.tag = one_in(random, 2) ? STEP_LANES : STEP_PACKED_LANES;
    site.size = 1 << random_below(random, 4);
    site.lanes = one_in(random, 2) ? lanes : 1;
    for (; site.first_lane < lanes; site.first_lane += site.lanes) {
        site.formula = random_formula(sketch);
        add(sketch, site);
    }
}

static void add_effects(struct sketch *sketch, bool is_last)
{
    GRand *random = sketch->random;
    if (one_in(random, 2))
        add(sketch, (struct model_step){.tag = STEP_WORD});
    if (one_in(random, 3))
        add_derivation(sketch);
    if (sketch->level != FF_LEVEL_FLOW && one_in(random, 2))
        add_access(sketch);
    if (sketch->level == FF_LEVEL_MEMORY && is_last && one_in(random, 3))
        (one_in(random, 2) ? add_repeat : add_lanes)(sketch);
    for (unsigned i = sketch->level == FF_LEVEL_FULL ? random_below(random, 3) : 0; i; i--) {
        struct model_step step = {.tag = STEP_ASSIGN, .formula.base = known_value(sketch)};
        step.value = VALUE_GENERAL + random_below(random, VALUE_REGISTERS_END - VALUE_GENERAL);
        if (step.value != VALUE_STACK)
            add(sketch, step);
    }
    if (one_in(random, 4)) {
        struct model_step step = {.tag = STEP_STACK, .formula.base = known_value(sketch)};
        step.formula.offset = (int32_t)random_number(random);
        add(sketch, step);
    }
}

/* Returns its length. */
static unsigned add_instruction(struct sketch *sketch, unsigned index, uint64_t address,
                                const uint8_t *bytes)
{
    GRand *random = sketch->random;
    bool is_last = index + 1 == sketch->block->count;
    add_effects(sketch, is_last);
    ff_instruction *instruction = &sketch->block->instructions[index];
    *instruction = (ff_instruction){address, bytes, .length = 1 + random_below(random, 15)};
    instruction->kind = random_below(random, is_last ? FF_INSTRUCTION_SYSCALL + 1 : 2);
    if ((instruction->undescribed = one_in(random, 20)))
        add(sketch, (struct model_step){.tag = STEP_UNDESCRIBED});
    add(sketch, (struct model_step){.tag = instruction->kind << 4 | instruction->length});
    return instruction->length;
}

void model_block_init(struct model_block *block, uint32_t id, ff_level level, GRand *random)
{
    *block = (struct model_block){.id = id,
                                  .steps = g_array_new(FALSE, FALSE, sizeof(struct model_step)),
                                  .description = g_byte_array_new()};
    block->count = one_in(random, 25) ? FF_MAX_BLOCK_INSTRUCTIONS : 1 + random_below(random, 8);
    /* Low slots are shared between blocks, as all are once the engine's numbering wraps. */
    unsigned slots = one_in(random, 2) ? 8 : SLOT_COUNT - TALLY_SLOTS - BLOCK_MAX_WORDS;
    unsigned first_slot = TALLY_SLOTS + random_below(random, slots);
    struct sketch sketch = {block, level, random, .next_slot = first_slot};
    uint64_t address = random_number(random);
    size_t size = 0;
    for (unsigned i = 0; i < block->count; i++)
        size += add_instruction(&sketch, i, address + size, block->code + size);
    random_bytes(random, block->code, size);

    GByteArray *out = block->description;
    append_number(out, address);
    append_number(out, id % 2); /* no mapping, or the first */
    append_number(out, first_slot);
    append_string(out, block->code, size);
    for (guint i = 0; i < block->steps->len; i++)
        describe_step(out, &g_array_index(block->steps, struct model_step, i), level);
}

void model_block_clear(struct model_block *block)
{
    g_array_unref(block->steps);
    g_byte_array_unref(block->description);
}
