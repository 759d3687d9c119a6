/* knowledge.c: keep track of what the reader can work out, so that only the rest is logged. */
#include "engine/translate/translation.h"

static int64_t wrapping_sum(int64_t a, int64_t b, int64_t scale)
{
    return (int64_t)((uint64_t)a + (uint64_t)b * (uint64_t)scale);
}

void knowledge_forget(struct translation *t, enum reg reg)
{
    struct knowledge *k = &t->knowledge;
    k->symbols[k->symbol_count].is_known = false;
    k->registers[reg].symbol = k->symbol_count++;
    k->registers[reg].offset = 0;
}

void knowledge_set(struct translation *t, enum reg reg, struct formula formula)
{
    knowledge_forget(t, reg);
    t->knowledge.symbols[t->knowledge.registers[reg].symbol] = (struct symbol){true, formula};
}

void knowledge_start(struct translation *t)
{
    struct knowledge *k = &t->knowledge;
    k->symbol_count = k->sum_count = 0;
    k->stack = formula_of(VALUE_STACK, 0);
    for (enum reg reg = RAX; reg < NO_REG; reg++) {
        if (reg == RSP || t->logs_values)
            knowledge_set(t, reg, formula_of(VALUE_GENERAL + reg, 0));
        else
            knowledge_forget(t, reg);
        k->xmm[reg] = VALUE_XMM + 2 * reg;
    }
}

void knowledge_copy(struct translation *t, enum reg to, enum reg from, int64_t offset)
{
    struct knowledge *k = &t->knowledge;
    k->registers[to].symbol = k->registers[from].symbol;
    k->registers[to].offset = wrapping_sum(k->registers[from].offset, offset, 1);
}

bool knowledge_of(const struct translation *t, enum reg reg, struct formula *formula)
{
    *formula = formula_of(VALUE_ZERO, 0);
    if (reg == NO_REG)
        return true;
    const struct knowledge *k = &t->knowledge;
    const struct symbol *symbol = &k->symbols[k->registers[reg].symbol];
    if (symbol->is_known) {
        *formula = symbol->formula;
        formula->offset = wrapping_sum(formula->offset, k->registers[reg].offset, 1);
    }
    return symbol->is_known;
}

static bool add_term(struct formula *sum, unsigned value, int64_t scale)
{
    if (value == VALUE_ZERO)
        return true;
    if (scale == 1 && !sum->base) {
        sum->base = value;
        return true;
    }
    if (sum->index || !fits_32(scale))
        return false;
    sum->index = value;
    sum->scale = (int32_t)scale;
    return true;
}

bool formula_add(struct formula a, struct formula b, int64_t scale, struct formula *sum)
{
    *sum = a;
    sum->offset = wrapping_sum(a.offset, b.offset, scale);
    return add_term(sum, b.base, scale) && add_term(sum, b.index, wrapping_sum(0, b.scale, scale));
}

/* Also tells the reader every other register with the same symbol. */
static void learn(struct translation *t, enum reg reg)
{
    struct knowledge *k = &t->knowledge;
    struct formula formula =
        formula_of(log_register(t, reg), wrapping_sum(0, k->registers[reg].offset, -1));
    k->symbols[k->registers[reg].symbol] = (struct symbol){true, formula};
}

static struct formula log_whole_address(struct translation *t, const struct operand *operand)
{
    struct operand unsegmented = *operand;
    unsegmented.segment = SEGMENT_NONE;
    return formula_of(log_register(t, copy_address_to_scratch(t, &unsegmented)), 0);
}

/* One word for both registers costs the compressor less than one each. */
static struct formula log_sum(struct translation *t, const struct operand *operand)
{
    struct knowledge *k = &t->knowledge;
    struct sum wanted = {k->registers[operand->base].symbol,
                         k->registers[operand->index].symbol,
                         operand->scale,
                         {0}};
    int64_t offset =
        wrapping_sum(wrapping_sum(operand->displacement, k->registers[operand->base].offset, 1),
                     k->registers[operand->index].offset, operand->scale);
    struct sum *sum = k->sums;
    while (sum < k->sums + k->sum_count &&
           (sum->base != wanted.base || sum->index != wanted.index || sum->scale != wanted.scale))
        sum++;
    if (sum == k->sums + k->sum_count) {
        wanted.formula = log_whole_address(t, operand);
        wanted.formula.offset = wrapping_sum(0, offset, -1);
        k->sums[k->sum_count++] = wanted;
    }
    return formula_of(sum->formula.base, wrapping_sum(sum->formula.offset, offset, 1));
}

static struct formula add_or_derive(struct translation *t, struct formula a, struct formula b,
                                    int64_t scale)
{
    struct formula sum;
    if (!formula_add(a, b, scale, &sum))
        formula_add(formula_of(describe_value(t, a), 0), formula_of(describe_value(t, b), 0), scale,
                    &sum);
    return sum;
}

static struct formula offset_in_segment(struct translation *t, const struct operand *operand)
{
    if (operand->is_32_bit || operand->shape == SHAPE_BIT_OFFSET || operand->shape == SHAPE_TABLE)
        return log_whole_address(t, operand);
    struct formula base, index;
    bool has_base = knowledge_of(t, operand->base, &base);
    bool has_index = knowledge_of(t, operand->index, &index);
    if (!has_base && !has_index)
        return log_sum(t, operand);
    if (!has_base || !has_index) {
        learn(t, has_base ? operand->index : operand->base);
        knowledge_of(t, operand->base, &base);
        knowledge_of(t, operand->index, &index);
    }
    base.offset = wrapping_sum(base.offset, operand->displacement, 1);
    return add_or_derive(t, base, index, operand->scale);
}

struct formula knowledge_address(struct translation *t, const struct operand *operand)
{
    struct formula offset = offset_in_segment(t, operand);
    if (operand->segment == SEGMENT_NONE)
        return offset;
    return add_or_derive(t, offset,
                         formula_of(operand->segment == SEGMENT_FS ? VALUE_FS : VALUE_GS, 0), 1);
}
