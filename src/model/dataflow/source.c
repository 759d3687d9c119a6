/* source.c: what all rules share: flags, idioms, the bytes above a result, and masks. */
#include "model/dataflow/rules.h"

static enum idiom find_idiom(const struct query *query)
{
    const struct dataflow_instruction *instruction = query->instruction;
    if (instruction->named_count < 2 || query->a->place != query->b->place)
        return IDIOM_NONE;
    bool compares_into_mask = is_mask(instruction->operands[0].place) && is_vector(query->a->place);
    return compares_into_mask ? IDIOM_NONE : instruction->rule->if_same;
}

/* sbb of a register from itself gives 0 or -1, by the carry alone. */
static void answer_borrow(struct query *query)
{
    answer_with(query, SOURCE_COMPUTED);
    note_tested_flags(query);
}

static void describe_flag(struct query *query)
{
    const struct dataflow_instruction *instruction = query->instruction;
    const ZydisAccessedFlags *flags = instruction->decoded.cpu_flags;
    unsigned flag = query->place - PLACE_FLAGS;
    enum idiom idiom = find_idiom(query);
    if (instruction->rule->describe_flag)
        instruction->rule->describe_flag(query);
    else if (flags->undefined >> flag & 1)
        answer_with(query, SOURCE_UNDEFINED);
    else if (!(instruction->computed_flags >> flag & 1))
        answer_constant(query, flags->set_1 >> flag & 1, 0);
    else if (idiom == IDIOM_ZERO)
        answer_constant(query, flag == FLAG_ZERO || flag == FLAG_PARITY, 0);
    else if (idiom == IDIOM_BORROW)
        answer_borrow(query);
    else
        rule_from_all(query);
}

static void describe_result(struct query *query)
{
    switch (find_idiom(query)) {
    case IDIOM_ZERO:
        answer_constant(query, 0, 0);
        break;
    case IDIOM_ONES:
        answer_constant(query, UINT64_MAX, 0);
        break;
    case IDIOM_COPY:
        answer_copy(query, query->b->place + query->at);
        break;
    case IDIOM_BORROW:
        answer_borrow(query);
        break;
    case IDIOM_NONE:
        query->instruction->rule->describe(query);
        break;
    }
}

/* mxcsr keeps the exceptions that there have been. */
static void describe_exceptions(struct query *query)
{
    rule_from_all(query);
    answer_computed(query, query->place, 1);
    if (query->instruction->mask != PLACE_NONE)
        note_condition(query, query->instruction->mask, 8);
}

static void describe_operand(struct query *query)
{
    const struct dataflow_instruction *instruction = query->instruction;
    query->to = instruction->operands;
    while (!query->to->is_written || query->place < query->to->place ||
           query->place >= query->to->place + query->to->reach)
        query->to++;
    query->at = query->place - query->to->place;
    query->element = MIN(instruction->element_size, query->to->size);
    if (instruction->rule->element_size != SUFFIX)
        query->element = MIN(instruction->rule->element_size, query->to->size);
    query->index = query->at / query->element;
    query->byte = query->at % query->element;

    if (instruction->rule->is_float && query->place == PLACE_MXCSR) {
        describe_exceptions(query);
    } else if (query->at < query->to->size || instruction->rule->decides_on_upper) {
        describe_result(query);
        if (instruction->mask != PLACE_NONE && !query->escapes_mask)
            query_apply_mask(query);
    } else if (is_x87(query->place)) {
        answer_constant(query, UINT64_MAX, 0); /* the exponent above an MMX register */
    } else {
        answer_with(query, SOURCE_ZERO);
    }
}

void dataflow_source(const struct dataflow_instruction *instruction, dataflow_place place,
                     const struct dataflow_values *values, struct dataflow_source *source)
{
    *source = (struct dataflow_source){.kind = SOURCE_UNCHANGED};
    if (!dataflow_writes(instruction, (struct dataflow_span){place, 1}))
        return;
    /* cbw and its like name no operand, and have just the two. */
    unsigned count = instruction->named_count ? instruction->named_count : 2;
    struct query query = {
        .instruction = instruction,
        .values = values,
        .source = source,
        .place = place,
        .variant = instruction->rule->variant,
        .a = &instruction->operands[count > 1 ? count - 2 : 0],
        .b = &instruction->operands[count - 1],
    };
    if (place >= PLACE_FLAGS && place < PLACE_REGISTERS_END)
        describe_flag(&query);
    else
        describe_operand(&query);

    if (source->kind == SOURCE_COMPUTED && instruction->rule->is_float)
        note_condition(&query, PLACE_MXCSR, 2);
    if (source->kind == SOURCE_CHOICE && source->data_count == 1 && source->data[0].size == 1 &&
        !source->has_literal)
        source->kind = SOURCE_COPY;
    if (source->kind == SOURCE_COPY && source->data[0].place == place) {
        source->kind = SOURCE_UNCHANGED;
        source->data_count = 0;
    }
}
