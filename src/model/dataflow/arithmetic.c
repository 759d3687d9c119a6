/* arithmetic.c: the families that compute. */
#include "model/dataflow/rules.h"

/* The same bytes of each input. */
static void compute_from_each(struct query *query, unsigned offset, unsigned size)
{
    const struct dataflow_instruction *instruction = query->instruction;
    answer_with(query, SOURCE_COMPUTED);
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        const struct dataflow_operand *input = &instruction->operands[i];
        if (input->is_read)
            answer_computed(query, place_in(input, offset), MIN(size, input->size));
    }
    if (instruction->has_literal)
        note_literal(query, instruction->literal);
    note_tested_flags(query);
}

void rule_from_all(struct query *query)
{
    compute_from_each(query, 0, PLACE_MEMORY_SIZE);
}

void rule_from_outside(struct query *query)
{
    answer_with(query, SOURCE_OUTSIDE);
}

void rule_undescribed(struct query *query)
{
    answer_with(query, SOURCE_UNDESCRIBED);
}

/* A bit for each element, as from a comparison into a mask register or from pmovmskb. */
static void gather_bits(struct query *query, unsigned size)
{
    unsigned element = query->instruction->element_size, first = query->at * 8 * element;
    query->escapes_mask = true;
    if (first >= size) {
        answer_with(query, SOURCE_ZERO);
        return;
    }
    compute_from_each(query, first, MIN(8 * element, size - first));
    if (query->instruction->mask != PLACE_NONE)
        note_condition(query, query->instruction->mask + query->at, 1);
}

void rule_elementwise(struct query *query)
{
    if (is_general(query->to->place))
        gather_bits(query, query->b->size);
    else if (is_mask(query->to->place))
        gather_bits(query, query->instruction->decoded.avx.vector_length / 8);
    else
        compute_from_each(query, query->at - query->byte, query->element);
}

/* Elements of another size. Those that are left over are zero. */
void rule_convert(struct query *query)
{
    const ZydisDecodedInstructionAvx *avx = &query->instruction->decoded.avx;
    unsigned from = query->b->element_size, to = query->to->element_size, index = query->at / to;
    unsigned count =
        avx->broadcast.mode ? avx->vector_length / 8 / MAX(from, to) : query->b->size / from;
    query->escapes_mask = index >= count;
    if (query->escapes_mask)
        answer_with(query, SOURCE_ZERO);
    else
        answer_computed(query, place_in(query->b, index * from), from);
}

/* The lowest element is computed. The others are those of the first input, even an unused one. */
void rule_scalar(struct query *query)
{
    const struct dataflow_operand *first = query->variant == SCALAR_FUSED ? query->to : query->a;
    if (is_mask(query->to->place)) {
        gather_bits(query, query->instruction->element_size);
    } else if (query->index) {
        query->escapes_mask = true;
        answer_copy(query, first->place + query->at);
    } else if (query->variant == SCALAR_UNARY) {
        answer_computed(query, query->b->place, query->b->size);
    } else {
        compute_from_each(query, 0, query->element);
    }
}

/* Each 16 bytes hold the narrowed elements of the first input, then those of the second. */
void rule_pack(struct query *query)
{
    unsigned block = MIN(query->to->size, 16), within = query->at % block - query->byte;
    const struct dataflow_operand *from = within < block / 2 ? query->a : query->b;
    answer_computed(query, place_in(from, query->at / block * block + within * 2 % block),
                    query->element * 2);
}

/* Each element of the result is all ones or all zeros, by its bit. */
void rule_spread_mask(struct query *query)
{
    answer_computed(query, query->b->place + query->index / 8, 1);
}

static void name_operation(struct query *query)
{
    bool is_doubled = query->a != query->b && query->a->place == query->b->place;
    if (!is_doubled)
        query->source->operation = query->variant;
}

/* A byte depends on those below it, as in a sum or the low half of a product. */
void rule_carry(struct query *query)
{
    compute_from_each(query, query->at - query->byte, query->byte + 1);
    name_operation(query);
}

void amend_step_by_one(struct dataflow_instruction *instruction)
{
    instruction->has_literal = true;
    instruction->literal = instruction->decoded.mnemonic == ZYDIS_MNEMONIC_INC ? 1 : UINT64_MAX;
}

/* Zydis has blsi clear the carry, and vptest keep some flags. */
void amend_flags(struct dataflow_instruction *instruction)
{
    instruction->written_flags = ARITHMETIC_FLAGS;
    instruction->computed_flags |= 1 << FLAG_CARRY;
}

void rule_load_address(struct query *query)
{
    const struct dataflow_memory *sum = &query->instruction->computed_address;
    bool has_base = sum->base != PLACE_NONE, has_index = sum->index != PLACE_NONE;
    if (sum->is_32_bit && query->at >= 4) {
        answer_with(query, SOURCE_ZERO);
    } else if (!has_base && !has_index) {
        answer_constant(query, sum->displacement, query->at);
    } else if (!has_index && !sum->displacement) {
        answer_copy(query, sum->base + query->at);
    } else {
        if (has_base)
            answer_computed(query, sum->base, query->at + 1);
        if (has_index)
            answer_computed(query, sum->index, query->at + 1);
        if (sum->displacement)
            note_literal(query, sum->displacement);
        query->source->operation = OPERATION_ADD;
    }
}

/* A literal's byte can decide alone, as in `and $0xff` and `or $-1`. */
void rule_bitwise(struct query *query)
{
    const struct dataflow_instruction *instruction = query->instruction;
    uint8_t byte = instruction->literal >> query->at % 8 * 8;
    bool clears = instruction->has_literal && query->variant == OPERATION_AND && byte == 0;
    bool sets = instruction->has_literal && query->variant == OPERATION_OR && byte == 0xff;
    if (clears && instruction->literal) {
        answer_with(query, SOURCE_ZERO);
    } else if (clears || sets) {
        answer_constant(query, instruction->literal, query->at);
    } else {
        compute_from_each(query, query->at, 1);
        name_operation(query);
    }
}

/* The literal is a truth table, in which the three operands select bits 4, 2 and 1 apart. */
void rule_ternary_logic(struct query *query)
{
    static const uint8_t rows_without[] = {0x0f, 0x33, 0x55};
    uint8_t table = query->instruction->literal;
    for (unsigned i = 0; i < 3; i++) {
        dataflow_place from = place_in(&query->instruction->operands[i], query->at);
        if (table + rows_without[i] == 0xff)
            answer_copy(query, from);
        else if ((table ^ table >> (4 >> i)) & rows_without[i])
            answer_computed(query, from, 1);
    }
    if (!query->is_answered)
        answer_constant(query, table ? UINT64_MAX : 0, 0);
}

/* With an input of zero, bsf and bsr leave their result alone. Some processors do clear its upper
 * half even then. */
void rule_bit_scan(struct query *query)
{
    uint64_t input;
    bool is_known = query_number(query, query->b->place, query->b->size, &input);
    if (!is_known || !input)
        answer_unchanged(query);
    if (query->at >= query->to->size)
        answer_with(query, SOURCE_ZERO);
    else if (!is_known || input)
        answer_computed(query, query->b->place, query->b->size);
}

/* In bits. Only general registers take it modulo a power of two. */
static bool read_shift_count(struct query *query, uint64_t *count)
{
    const struct dataflow_instruction *instruction = query->instruction;
    const struct dataflow_operand *result = &instruction->operands[0];
    bool is_scalar = is_general(result->place) || dataflow_is_memory(result->place),
         is_known = true;
    if (instruction->has_literal)
        *count = (instruction->literal & 0xff) * (query->variant & SHIFT_BY_BYTES ? 8 : 1);
    else if (query->variant & SHIFT_BY_ELEMENT)
        is_known =
            query_number(query, place_in(query->b, query->at - query->byte), query->element, count);
    else
        is_known = query_number(query, query->b->place, is_scalar ? 1 : 8, count);
    if (is_scalar)
        *count %= result->size == 8 ? 64 : 32;
    return is_known;
}

/* Byte `offset` of the element that is shifted, which goes on beyond both its ends. PLACE_NONE is
 * a zero. */
static dataflow_place shifted_byte(const struct query *query, dataflow_place element, int offset)
{
    int size = query->element;
    if ((offset >= 0 && offset < size) || query->variant & SHIFT_ROTATES)
        return element + (offset & (size - 1));
    if (query->variant & SHIFT_DOUBLE)
        return query->instruction->operands[1].place + (offset & (size - 1));
    return query->variant & SHIFT_SIGNED ? element + size - 1 : PLACE_NONE;
}

static void shift_by(struct query *query, dataflow_place element, uint64_t count)
{
    int bits = query->element * 8;
    int distance = query->variant & SHIFT_ROTATES ? count % bits : MIN(count, (uint64_t)bits);
    int first_bit = query->byte * 8 + (query->variant & SHIFT_LEFT ? -distance : distance);
    dataflow_place low = shifted_byte(query, element, first_bit >> 3);
    dataflow_place high = shifted_byte(query, element, (first_bit + 7) >> 3);
    if (query->variant & SHIFT_DOUBLE && count > (uint64_t)bits) {
        answer_with(query, SOURCE_UNDEFINED);
    } else if (low == PLACE_NONE && high == PLACE_NONE) {
        answer_with(query, SOURCE_ZERO);
    } else if (query->variant & SHIFT_SIGNED && first_bit >= bits - 1) {
        answer_sign(query, low);
    } else if (distance % 8 == 0) {
        answer_copy(query, low);
    } else {
        if (low != PLACE_NONE)
            answer_computed(query, low, 1);
        if (high != PLACE_NONE)
            answer_computed(query, high, 1);
        if (query->instruction->has_literal)
            note_literal(query, count);
    }
}

void rule_shift(struct query *query)
{
    const struct dataflow_instruction *instruction = query->instruction;
    const struct dataflow_operand *from = query->variant & SHIFT_DOUBLE ? query->to
                                          : instruction->has_literal    ? query->b
                                                                        : query->a;
    dataflow_place element = place_in(from, query->at - query->byte);
    uint64_t count;
    if (read_shift_count(query, &count)) {
        shift_by(query, element, count);
        return;
    }
    answer_computed(query, element, query->element);
    if (query->variant & SHIFT_DOUBLE)
        answer_computed(query, instruction->operands[1].place, query->element);
}

/* A count of zero leaves the flags alone, and one of 1 defines the overflow. */
void rule_shift_flag(struct query *query)
{
    unsigned flag = query->place - PLACE_FLAGS;
    uint64_t count;
    bool is_known = read_shift_count(query, &count);
    bool is_undefined = query->instruction->decoded.cpu_flags->undefined >> flag & 1;
    if (!is_known || !count)
        answer_unchanged(query);
    if (is_known && !count)
        return;
    if (is_undefined && (flag != FLAG_OVERFLOW || (is_known && count != 1)))
        answer_with(query, SOURCE_UNDEFINED);
    else
        rule_from_all(query);
}
