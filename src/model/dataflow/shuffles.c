/* shuffles.c: the families that move a vector's elements about.
 *
 * Most work within each block of 16 bytes. An MMX register is one block of 8. */
#include "model/dataflow/rules.h"

static unsigned block_elements(const struct query *query)
{
    return MIN(query->to->size, 16) / query->element;
}

static unsigned element_count(const struct query *query)
{
    return query->to->size / query->element;
}

/* The index of the first element in the result's block. */
static unsigned block_start(const struct query *query)
{
    return query->index - query->index % block_elements(query);
}

static void copy_element(struct query *query, const struct dataflow_operand *from, unsigned index)
{
    answer_copy(query, place_in(from, index * query->element + query->byte));
}

/* The `index`th field of `width` bits in the literal, which repeats. */
static unsigned literal_field(const struct query *query, unsigned index, unsigned width)
{
    return query->instruction->literal >> index * width % 8 & ((1U << width) - 1);
}

/* The low byte of the same element of a vector of indices. */
static bool read_index(struct query *query, const struct dataflow_operand *indices, uint64_t *index)
{
    return query_number(query, place_in(indices, query->at - query->byte), 1, index);
}

static void answer_one_of_block(struct query *query, const struct dataflow_operand *from)
{
    answer_one_of(query, from->place + block_start(query) * query->element,
                  MIN(query->to->size, 16));
}

/* With three operands, the rest comes from the second. */
void rule_move_scalar(struct query *query)
{
    query->escapes_mask = query->index > 0;
    if (query->index == 0)
        copy_element(query, query->b, 0);
    else if (query->instruction->named_count == 3)
        copy_element(query, query->a, query->index);
    else
        answer_with(query, SOURCE_ZERO);
}

/* Zydis counts only the half that changes. */
void amend_whole_register(struct dataflow_instruction *instruction)
{
    struct dataflow_operand *result = &instruction->operands[0];
    if (is_vector(result->place)) {
        result->size = 16;
        result->reach = MAX(result->reach, 16);
    }
}

void rule_move_high(struct query *query)
{
    if (dataflow_is_memory(query->place))
        copy_element(query, query->b, 1);
    else
        copy_element(query, query->index ? query->b : query->a, 0);
}

void rule_move_high_to_low(struct query *query)
{
    copy_element(query, query->index ? query->a : query->b, 1);
}

/* Widens or cuts each element. */
void rule_resize(struct query *query)
{
    unsigned size = query->b->element_size, first = query->index * size;
    query->escapes_mask = first >= query->b->size;
    if (!query->escapes_mask && query->byte < size)
        answer_copy(query, query->b->place + first + query->byte);
    else if (query->variant == SIGN_EXTEND)
        answer_sign(query, query->b->place + first + size - 1);
    else
        answer_with(query, SOURCE_ZERO);
}

void rule_broadcast(struct query *query)
{
    copy_element(query, query->b, 0);
}

void rule_duplicate(struct query *query)
{
    copy_element(query, query->b, (query->index & ~1) + query->variant);
}

void rule_interleave(struct query *query)
{
    unsigned count = block_elements(query);
    copy_element(query, query->index & 1 ? query->b : query->a,
                 block_start(query) + query->variant * count / 2 + query->index % count / 2);
}

void rule_join_masks(struct query *query)
{
    unsigned half = query->to->size / 2;
    answer_copy(query, (query->at < half ? query->b : query->a)->place + query->at % half);
}

/* Each element is any of its group of four, or of two if a block holds no more. */
void rule_shuffle(struct query *query)
{
    unsigned width = query->element == 8 ? 1 : 2, group = query->index >> width << width;
    uint64_t index;
    if (query->variant != BOTH_HALVES && (int)(query->at / 8 % 2) != query->variant)
        copy_element(query, query->b, query->index);
    else if (query->instruction->has_literal)
        copy_element(query, query->b, group + literal_field(query, query->index, width));
    else if (read_index(query, query->b, &index))
        copy_element(query, query->a, group + (width == 1 ? index >> 1 & 1 : index & 3));
    else
        answer_one_of_block(query, query->a);
}

/* The low half of a block is chosen from the first input, and the high half from the second. */
void rule_shuffle_two(struct query *query)
{
    unsigned count = block_elements(query);
    copy_element(query, query->index % count < count / 2 ? query->a : query->b,
                 block_start(query) + literal_field(query, query->index, count / 2));
}

/* The same with whole blocks. */
void rule_shuffle_blocks(struct query *query)
{
    unsigned count = element_count(query);
    copy_element(query, query->index < count / 2 ? query->a : query->b,
                 literal_field(query, query->index, count / 2));
}

void rule_select_halves(struct query *query)
{
    unsigned choice = literal_field(query, query->index, 4);
    if (choice & 8)
        answer_with(query, SOURCE_ZERO);
    else
        copy_element(query, choice & 2 ? query->b : query->a, choice & 1);
}

void rule_shuffle_bytes(struct query *query)
{
    uint64_t index;
    bool is_known = read_index(query, query->b, &index);
    if (!is_known)
        answer_one_of_block(query, query->a);
    if (!is_known || index & 0x80)
        answer_with(query, SOURCE_ZERO);
    else
        copy_element(query, query->a, block_start(query) + index % block_elements(query));
}

void rule_permute(struct query *query)
{
    uint64_t index;
    if (query->instruction->has_literal)
        copy_element(query, query->b, (query->index & ~3) + literal_field(query, query->index, 2));
    else if (query->b->size == query->element)
        copy_element(query, query->b, 0); /* a broadcast leaves nothing to choose */
    else if (read_index(query, query->a, &index))
        copy_element(query, query->b, index % element_count(query));
    else
        answer_one_of(query, query->b->place, query->b->size);
}

/* A table of two registers. The result overwrites either the indices or the table's first half. */
void rule_permute_two(struct query *query)
{
    const struct dataflow_operand *low = query->variant == TABLE_FIRST ? query->to : query->a;
    unsigned count = element_count(query);
    uint64_t index;
    if (read_index(query, query->variant == TABLE_FIRST ? query->a : query->to, &index)) {
        copy_element(query, index & count ? query->b : low, index % count);
        return;
    }
    answer_one_of(query, low->place, low->size);
    answer_one_of(query, query->b->place, query->b->size);
}

/* `size` bytes of the second input, then as many of the first, seen from byte `skipped` on. */
static void copy_from_pair(struct query *query, unsigned size, unsigned skipped)
{
    unsigned offset = query->at % size + skipped;
    if (offset >= 2 * size)
        answer_with(query, SOURCE_ZERO);
    else
        answer_copy(query, place_in(offset < size ? query->b : query->a,
                                    query->at / size * size + offset % size));
}

void rule_align(struct query *query)
{
    copy_from_pair(query, query->element, literal_field(query, 0, 8));
}

void rule_align_elements(struct query *query)
{
    copy_from_pair(query, query->to->size,
                   query->instruction->literal % element_count(query) * query->element);
}

void rule_insert(struct query *query)
{
    if (query->index == query->instruction->literal % element_count(query))
        copy_element(query, query->b, 0);
    else
        copy_element(query, query->a, query->index);
}

/* The literal has a mask of elements to clear, the one to write, and the one to read. */
void rule_insert_float(struct query *query)
{
    if (literal_field(query, query->index, 1))
        answer_with(query, SOURCE_ZERO);
    else if (query->index == literal_field(query, 2, 2))
        copy_element(query, query->b, literal_field(query, 3, 2));
    else
        copy_element(query, query->a, query->index);
}

void rule_extract(struct query *query)
{
    unsigned size = MAX(query->b->size, query->instruction->decoded.avx.vector_length / 8);
    if (query->index)
        answer_with(query, SOURCE_ZERO);
    else
        copy_element(query, query->b, query->instruction->literal % (size / query->element));
}

void amend_all_vectors(struct dataflow_instruction *instruction)
{
    operand_add(instruction, (struct dataflow_span){PLACE_VECTOR, 16 * 64}, false, true);
}

/* The variant is the number of bytes that stay. */
void rule_clear_upper(struct query *query)
{
    if ((int)query->byte < query->variant)
        answer_unchanged(query);
    else
        answer_with(query, SOURCE_ZERO);
}
