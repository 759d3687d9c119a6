/* masks.c: the families in which a mask picks elements, and the masks of AVX-512. */
#include "model/dataflow/rules.h"

static enum truth test_sign(struct query *query, const struct dataflow_operand *mask)
{
    return query_bit(query, mask->place, (query->index + 1) * query->element * 8 - 1);
}

static void answer_inactive(struct query *query)
{
    if (query->instruction->mask_zeroes)
        answer_with(query, SOURCE_ZERO);
    else
        answer_unchanged(query);
}

void query_apply_mask(struct query *query)
{
    enum truth is_active =
        query_bit(query, query->instruction->mask, query->at / query->to->element_size);
    if (is_active == NO)
        answer_again(query);
    if (is_active != YES)
        answer_inactive(query);
}

void rule_blend(struct query *query)
{
    answer_either(query, query->instruction->literal >> query->index % 8 & 1,
                  query->b->place + query->at, query->a->place + query->at);
}

/* The mask is the last operand, which before AVX is xmm0 and not named. */
void rule_blend_by_sign(struct query *query)
{
    const struct dataflow_instruction *instruction = query->instruction;
    const struct dataflow_operand *mask = &instruction->operands[instruction->operand_count - 1];
    answer_either(query, test_sign(query, mask), mask[-1].place + query->at,
                  mask[-2].place + query->at);
}

void rule_blend_by_mask(struct query *query)
{
    const struct dataflow_instruction *instruction = query->instruction;
    query->escapes_mask = true;
    answer_either(
        query,
        instruction->mask == PLACE_NONE ? YES : query_bit(query, instruction->mask, query->index),
        place_in(query->b, query->at),
        instruction->mask_zeroes ? PLACE_NONE : query->a->place + query->at);
}

/* The mask is the second operand. maskmovdqu does not name its result, and begins with its data. */
void rule_masked_move(struct query *query)
{
    const struct dataflow_operand *operands = query->instruction->operands;
    const struct dataflow_operand *from = &operands[query->to == operands ? 2 : 0];
    answer_either(query, test_sign(query, &operands[1]), from->place + query->at,
                  dataflow_is_memory(query->place) ? query->place : PLACE_NONE);
}

/* Also a scatter. The mask is cleared as the lanes are done. */
void rule_gather(struct query *query)
{
    const struct dataflow_instruction *instruction = query->instruction;
    const struct dataflow_operand *operands = instruction->operands;
    query->escapes_mask = query->to != operands || query->at >= instruction->memory[0].size;
    if (query->escapes_mask)
        answer_with(query, SOURCE_ZERO);
    else
        answer_either(query, instruction->mask == PLACE_NONE ? test_sign(query, &operands[2]) : YES,
                      operands[1].place + query->at, query->place);
}

/* The bits of the first `count` elements. */
static bool read_mask(struct query *query, unsigned count, uint64_t *mask)
{
    *mask = UINT64_MAX;
    bool is_known = query->instruction->mask == PLACE_NONE ||
                    query_number(query, query->instruction->mask, (count + 7) / 8, mask);
    *mask &= UINT64_MAX >> (64 - count);
    return is_known;
}

/* The active elements, end to end. */
void rule_compress(struct query *query)
{
    uint64_t mask;
    query->escapes_mask = true;
    bool is_known = read_mask(query, query->b->size / query->element, &mask);
    for (unsigned i = 0; i < query->index; i++)
        mask &= mask - 1;
    if (!is_known)
        answer_one_of(query, query->b->place + query->at, query->b->size - query->at);
    if (!is_known || !mask)
        answer_inactive(query);
    else
        answer_copy(query, query->b->place + __builtin_ctzll(mask) * query->element + query->byte);
}

/* Each active element takes the next of the input. */
void rule_expand(struct query *query)
{
    uint64_t mask;
    if (!read_mask(query, query->index + 1, &mask)) {
        answer_one_of(query, query->b->place, query->at + 1);
        return;
    }
    unsigned taken = __builtin_popcountll(mask & ~(1ULL << query->index));
    answer_copy(query, query->b->place + taken * query->element + query->byte);
}
