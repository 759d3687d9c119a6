/* moves.c: the families that move whole values, with the stack and string instructions. */
#include "model/dataflow/rules.h"

static void answer_literal(struct query *query)
{
    unsigned unused_bits = 64 - 8 * MIN(query->to->size, 8);
    answer_constant(query, query->instruction->literal << unused_bits >> unused_bits, query->at);
}

void rule_move(struct query *query)
{
    const struct dataflow_operand *from = query->instruction->operands;
    if (query->instruction->has_literal) {
        answer_literal(query);
        return;
    }
    from += from == query->to;
    unsigned size = MIN(from->size, query->element);
    if (query->at < size)
        answer_copy(query, from->place + query->at);
    else if (query->variant == SIGN_EXTEND)
        answer_sign(query, from->place + size - 1);
    else
        answer_with(query, SOURCE_ZERO);
}

void amend_table_index(struct dataflow_instruction *instruction)
{
    instruction->memory[0].index = PLACE_RAX;
    instruction->memory[0].index_size = 1;
}

void amend_segment_base(struct dataflow_instruction *instruction)
{
    bool is_gs = instruction->decoded.raw.modrm.reg & 1, sets = instruction->operands[0].is_read;
    operand_add(instruction, (struct dataflow_span){PLACE_SEGMENT_BASE + is_gs * 8, 8}, !sets,
                sets);
}

void rule_sign_only(struct query *query)
{
    answer_sign(query, query->b->place + query->b->size - 1);
}

void rule_reverse(struct query *query)
{
    if (query->a == query->b && query->to->size == 2)
        answer_with(query, SOURCE_UNDEFINED);
    else
        answer_copy(query, query->b->place + query->to->size - 1 - query->at);
}

void rule_exchange(struct query *query)
{
    answer_copy(query, (query->to == query->a ? query->b : query->a)->place + query->at);
}

void rule_exchange_add(struct query *query)
{
    if (query->to == query->a)
        rule_carry(query);
    else
        rule_exchange(query);
}

void rule_conditional_move(struct query *query)
{
    enum truth holds = query_condition(query, query->instruction->decoded.opcode & 15);
    answer_either(query, holds, query->b->place + query->at, query->place);
}

static enum truth test_equal(struct query *query, dataflow_place a, dataflow_place b, unsigned size)
{
    uint64_t first, second;
    bool is_known = query_number(query, a, size, &first);
    return query_number(query, b, size, &second) && is_known ? first == second : PERHAPS;
}

static void copy_or_clear(struct query *query, dataflow_place from)
{
    if (query->at < query->to->size)
        answer_copy(query, from + query->at);
    else
        answer_with(query, SOURCE_ZERO);
}

/* The operands are the target, the new value and the expected one. cmpxchg8b and cmpxchg16b have
 * the target, then the expected value and the new one in halves, the high ones first. */
void rule_compare_exchange(struct query *query)
{
    const struct dataflow_operand *target = query->instruction->operands;
    bool has_halves = query->instruction->named_count == 1;
    unsigned size = target[2].size;
    enum truth succeeds = test_equal(query, target->place, target[2].place, size);
    if (has_halves) {
        enum truth high = test_equal(query, target->place + size, target[1].place, size);
        succeeds = high == NO || succeeds == NO ? NO : MAX(high, succeeds);
    }
    bool is_target = query->to == target;
    if (succeeds != (is_target ? YES : NO))
        answer_unchanged(query);
    if (succeeds == (is_target ? NO : YES))
        return;
    if (!is_target)
        copy_or_clear(query, target->place + (query->to == &target[1] ? size : 0));
    else if (has_halves)
        answer_copy(query, target[query->at < size ? 4 : 3].place + query->at % size);
    else
        copy_or_clear(query, target[1].place);
}

/* ---- The stack ---- */

static unsigned stack_slot_size(const struct dataflow_instruction *instruction)
{
    return instruction->memory[!instruction->memory[0].is_implied].size;
}

static bool lowers_stack_pointer(struct query *query)
{
    if (query->to->place == PLACE_RSP)
        answer_offset(query, PLACE_RSP, -(uint64_t)stack_slot_size(query->instruction));
    return query->is_answered;
}

void rule_push(struct query *query)
{
    if (lowers_stack_pointer(query))
        return;
    if (query->instruction->has_literal) {
        answer_literal(query);
    } else if (query->instruction->named_count) {
        answer_copy(query, query->b->place + query->at);
    } else {
        answer_with(query, query->at < 2 ? SOURCE_COMPUTED : SOURCE_OUTSIDE);
        note_tested_flags(query);
    }
}

void rule_pop(struct query *query)
{
    const struct dataflow_instruction *instruction = query->instruction;
    if (instruction->named_count && query->to == instruction->operands)
        answer_copy(query, PLACE_MEMORY + query->at);
    else
        answer_offset(query, PLACE_RSP, stack_slot_size(instruction) + instruction->literal);
}

void rule_call(struct query *query)
{
    const struct dataflow_instruction *instruction = query->instruction;
    if (!lowers_stack_pointer(query))
        answer_constant(query, instruction->address + instruction->decoded.length, query->at);
}

void rule_leave(struct query *query)
{
    if (query->to->place == PLACE_RSP)
        answer_offset(query, PLACE_RBP, stack_slot_size(query->instruction));
    else
        answer_copy(query, PLACE_MEMORY + query->at);
}

void rule_enter(struct query *query)
{
    const struct dataflow_instruction *instruction = query->instruction;
    uint64_t locals = query->to->place == PLACE_RSP ? (uint16_t)instruction->literal : 0;
    bool is_nested = instruction->decoded.raw.imm[1].value.u % 32;
    if (is_nested)
        rule_undescribed(query);
    else if (dataflow_is_memory(query->place))
        answer_copy(query, PLACE_RBP + query->at);
    else
        answer_offset(query, PLACE_RSP, -locals - stack_slot_size(instruction));
}

/* ---- Strings ---- */

/* Zydis lists the pointers for only some of them. This leaves the two values, then the rest. */
void amend_string_pointers(struct dataflow_instruction *instruction)
{
    instruction->is_repeated =
        instruction->decoded.attributes &
        (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
    instruction->operand_count = 2;
    for (unsigned i = 0; i < instruction->memory_count; i++)
        operand_add(instruction, (struct dataflow_span){instruction->memory[i].base, 8}, false,
                    true);
    if (instruction->is_repeated)
        operand_add(instruction, (struct dataflow_span){PLACE_RCX, 8}, false, true);
    bool is_lods =
        instruction->operands[0].is_written && is_general(instruction->operands[0].place);
    if (instruction->memory[0].is_32_bit || (instruction->is_repeated && is_lods))
        instruction->rule = &no_rule;
}

static void compare_strings(struct query *query)
{
    answer_computed(query, query->a->place, query->a->size);
    answer_computed(query, query->b->place, query->b->size);
    if (!query->instruction->is_repeated)
        return;
    note_condition(query, PLACE_RCX, 8);
    note_condition(query, PLACE_FLAGS + FLAG_DIRECTION, 1);
}

void rule_string_flag(struct query *query)
{
    uint64_t count = 1;
    bool is_known = !query->instruction->is_repeated || query_number(query, PLACE_RCX, 8, &count);
    if (is_known && !count) {
        answer_unchanged(query);
        return;
    }
    compare_strings(query);
    if (!is_known)
        answer_unchanged(query);
}

static void step_pointer(struct query *query)
{
    const struct dataflow_instruction *instruction = query->instruction;
    bool runs_down = query_bit(query, PLACE_FLAGS + FLAG_DIRECTION, 0) == YES;
    if (!instruction->is_repeated) {
        answer_offset(query, query->to->place, runs_down ? -query->a->size : query->a->size);
        return;
    }
    answer_computed(query, query->to->place, query->at + 1);
    if (instruction->written_flags) {
        compare_strings(query);
        return;
    }
    answer_computed(query, PLACE_RCX, query->at + 1);
    query->source->operation = runs_down ? OPERATION_SUBTRACT : OPERATION_ADD;
}

void rule_string(struct query *query)
{
    const struct dataflow_instruction *instruction = query->instruction;
    if (query->to == query->a) {
        answer_copy(query, query->b->place + query->at);

    } else if (query->to->place != PLACE_RCX) {
        step_pointer(query);
    } else if (instruction->written_flags) {
        answer_computed(query, PLACE_RCX, 8);
        compare_strings(query);
    } else {
        answer_constant(query, 0, 0);
    }
}

/* ---- System calls ---- */

/* The kernel gives the flags back as they were. */
void amend_system_call_result(struct dataflow_instruction *instruction)
{
    operand_add(instruction, (struct dataflow_span){PLACE_RAX, 8}, false, true);
    instruction->written_flags = 0;
}

void rule_system_call(struct query *query)
{
    const struct dataflow_instruction *instruction = query->instruction;
    if (query->to->place == PLACE_RCX)
        answer_constant(query, instruction->address + instruction->decoded.length, query->at);
    else
        rule_from_outside(query);
}
