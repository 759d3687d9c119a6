/* query.c: build up the answer to a query. */
#include "model/dataflow/query.h"

static void add_span(struct dataflow_span *spans, unsigned *count, unsigned first, unsigned size)
{
    for (unsigned i = 0; i < *count; i++)
        if (first >= spans[i].place && first + size <= spans[i].place + spans[i].size)
            return;
    g_assert(*count < DATAFLOW_MAX_INPUTS);
    spans[(*count)++] = (struct dataflow_span){first, size};
}

static bool only_moves(enum dataflow_kind kind)
{
    return kind == SOURCE_COPY || kind == SOURCE_ZERO || kind == SOURCE_CHOICE;
}

static enum dataflow_kind merge(struct dataflow_source *source, enum dataflow_kind kind)
{
    if (source->kind == kind && kind != SOURCE_COPY)
        return kind;
    if (MAX(source->kind, kind) >= SOURCE_OUTSIDE)
        return MAX(source->kind, kind);
    source->has_literal |= source->kind == SOURCE_ZERO || kind == SOURCE_ZERO;
    source->operation = OPERATION_OTHER;
    return only_moves(source->kind) && only_moves(kind) ? SOURCE_CHOICE : SOURCE_COMPUTED;
}

void answer_with(struct query *query, enum dataflow_kind kind)
{
    query->source->kind = query->is_answered ? merge(query->source, kind) : kind;
    query->is_answered = true;
}

static void answer_from(struct query *query, enum dataflow_kind kind, unsigned first, unsigned size)
{
    answer_with(query, kind);
    add_span(query->source->data, &query->source->data_count, first, size);
}

void answer_copy(struct query *query, dataflow_place from)
{
    answer_from(query, SOURCE_COPY, from, 1);
}

void answer_unchanged(struct query *query)
{
    answer_copy(query, query->place);
}

void answer_sign(struct query *query, dataflow_place from)
{
    answer_from(query, SOURCE_SIGN, from, 1);
}

void answer_one_of(struct query *query, dataflow_place first, unsigned size)
{
    answer_from(query, SOURCE_CHOICE, first, size);
}

void answer_either(struct query *query, enum truth condition, dataflow_place if_set,
                   dataflow_place if_clear)
{
    if (if_set == if_clear) {
        query->source->condition_count = 0;
        condition = YES;
    }
    if (condition != NO)
        answer_copy(query, if_set);
    if (condition != YES && if_clear != PLACE_NONE)
        answer_copy(query, if_clear);
    else if (condition != YES)
        answer_with(query, SOURCE_ZERO);
}

void answer_computed(struct query *query, dataflow_place first, unsigned size)
{
    answer_from(query, SOURCE_COMPUTED, first, size);
}

void answer_constant(struct query *query, uint64_t literal, unsigned byte)
{
    answer_with(query, SOURCE_CONSTANT);
    note_literal(query, literal);
    query->source->constant = literal >> byte % 8 * 8;
}

void answer_offset(struct query *query, dataflow_place base, uint64_t literal)
{
    answer_computed(query, base, query->at + 1);
    query->source->operation = OPERATION_ADD;
    note_literal(query, literal);
}

void answer_again(struct query *query)
{
    struct dataflow_source *source = query->source;
    query->is_answered = source->has_literal = false;
    source->operation = OPERATION_OTHER;
    source->data_count = source->literal = source->constant = 0;
}

void note_literal(struct query *query, uint64_t literal)
{
    query->source->has_literal = true;
    query->source->literal = literal;
}

void note_condition(struct query *query, dataflow_place first, unsigned size)
{
    add_span(query->source->conditions, &query->source->condition_count, first, size);
}

void note_tested_flags(struct query *query)
{
    for (unsigned flags = query->instruction->tested_flags; flags; flags &= flags - 1)
        note_condition(query, PLACE_FLAGS + __builtin_ctz(flags), 1);
}

bool query_number(struct query *query, dataflow_place first, unsigned size, uint64_t *value)
{
    note_condition(query, first, size);
    return operand_read(query->instruction, query->values, (struct dataflow_span){first, size},
                        value);
}

enum truth query_bit(struct query *query, dataflow_place first, unsigned bit)
{
    uint64_t byte;
    return query_number(query, first + bit / 8, 1, &byte) ? byte >> bit % 8 & 1 : PERHAPS;
}

enum truth query_condition(struct query *query, unsigned code)
{
    unsigned flags = 0;
    note_tested_flags(query);
    for (unsigned rest = query->instruction->tested_flags; rest; rest &= rest - 1) {
        enum truth is_set = query_bit(query, PLACE_FLAGS + __builtin_ctz(rest), 0);
        if (is_set == PERHAPS)
            return PERHAPS;
        flags |= is_set << __builtin_ctz(rest);
    }
    /* The even ones hold if any flag that they test is set, but the last two compare two flags. */
    enum { FIRST_SIGNED = 12 };
    bool holds = code < FIRST_SIGNED
                     ? flags != 0
                     : (flags >> FLAG_ZERO | (flags >> FLAG_SIGN ^ flags >> FLAG_OVERFLOW)) & 1;
    return holds != (code & 1);
}
