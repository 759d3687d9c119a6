/* x87.c: the families of the x87 unit.
 *
 * A place counts from the top of the stack, so a push or a pop copies every register to its
 * neighbour. The stack is taken never to overflow or run empty. */
#include "model/dataflow/rules.h"

enum { X87_SIZE = 10, STACK_SIZE = 8 * X87_SIZE };

/* The place, before the stack moved, of the register that is now at `place`. */
static dataflow_place before_move(const struct query *query, dataflow_place place)
{
    return PLACE_X87 + (place - PLACE_X87 + STACK_SIZE + query->variant * X87_SIZE) % STACK_SIZE;
}

/* Zydis names a result by its place after a push, but before a pop. It has fxam and ftst write the
 * register that they look at. */
void amend_x87_stack(struct dataflow_instruction *instruction)
{
    int pops = instruction->rule->variant;
    ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
    if (mnemonic == ZYDIS_MNEMONIC_FXAM || mnemonic == ZYDIS_MNEMONIC_FTST)
        instruction->operands[0].is_written = false;
    for (unsigned i = 0, count = instruction->operand_count; i < count && pops > 0; i++) {
        struct dataflow_operand *operand = &instruction->operands[i];
        if (!is_x87(operand->place) || !operand->is_written)
            continue;
        operand->is_written = false;
        unsigned offset = (operand->place - PLACE_X87 + STACK_SIZE - X87_SIZE) % STACK_SIZE;
        operand_add(instruction, (struct dataflow_span){PLACE_X87 + offset, X87_SIZE}, false, true);
    }
    if (pops)
        operand_add(instruction, (struct dataflow_span){PLACE_X87, STACK_SIZE}, false, true);
}

/* Answers for the status word, and for registers that only move with the stack. */
static bool is_side_effect(struct query *query)
{
    if (query->to->size == STACK_SIZE) {
        answer_copy(query, before_move(query, query->place));
    } else if (query->to->place == PLACE_X87_STATUS) {
        rule_from_all(query);
        answer_computed(query, PLACE_X87_STATUS, 2);
        note_condition(query, PLACE_X87_CONTROL, 2);
    }
    return query->is_answered;
}

void rule_x87_compute(struct query *query)
{
    if (is_side_effect(query))
        return;
    rule_from_all(query);
    note_condition(query, PLACE_X87_CONTROL, 2);
}

/* Only a value of 80 bits is not converted. */
void rule_x87_move(struct query *query)
{
    const struct dataflow_operand *from = &query->instruction->operands[query->variant != PUSHES];
    if (from->size != X87_SIZE || query->to->size != X87_SIZE)
        rule_x87_compute(query);
    else
        answer_copy(query, from->place + query->at);
}

void rule_x87_exchange(struct query *query)
{
    const struct dataflow_operand *operands = query->instruction->operands;
    if (!is_side_effect(query))
        answer_copy(query, operands[query->to == operands].place + query->at);
}

/* Each holds if a flag that it tests is set, as does "below", and a second opcode negates that. */
void rule_x87_conditional_move(struct query *query)
{
    enum { BELOW = 2 };
    if (is_side_effect(query))
        return;
    enum truth holds = query_condition(query, BELOW | (query->instruction->decoded.opcode & 1));
    answer_either(query, holds, query->b->place + query->at, query->place);
}

static void add_word(struct dataflow_instruction *instruction, dataflow_place word)
{
    bool sets = instruction->operands[0].is_read;
    instruction->operand_count = 1;
    operand_add(instruction, (struct dataflow_span){word, 2}, !sets, sets);
}

void amend_x87_control_word(struct dataflow_instruction *instruction)
{
    add_word(instruction, PLACE_X87_CONTROL);
}

void amend_x87_status_word(struct dataflow_instruction *instruction)
{
    add_word(instruction, PLACE_X87_STATUS);
}

void amend_x87_everything(struct dataflow_instruction *instruction)
{
    operand_add(instruction, (struct dataflow_span){PLACE_X87, PLACE_MXCSR - PLACE_X87}, false,
                true);
}
