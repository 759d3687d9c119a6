/* accesses.c: log an instruction's addresses and, at level full, the values it loads and stores. */
#include "engine/translate/translation.h"

#define WORDS_BESIDE_VALUES 48 /* addresses, lanes and every register that one can write */
#define DERIVED_PER_INSTRUCTION 24
#define DESCRIPTION_PER_INSTRUCTION 1024

static unsigned words_for(unsigned size)
{
    return (size + 7) / 8;
}

bool accesses_plan(struct translation *t, struct access_plan *plan)
{
    const struct instruction *instruction = t->instruction;
    *plan = (struct access_plan){0};
    if (!t->logs_accesses)
        return true;
    plan->count = instruction->operand_count;
    plan->operands = instruction->operands;

    unsigned words = WORDS_BESIDE_VALUES;
    for (unsigned i = 0; i < plan->count && t->logs_values; i++)
        words += words_for(plan->operands[i].size) * (plan->operands[i].kind == FF_MODIFY ? 2 : 1);
    return t->words + words <= BLOCK_MAX_WORDS &&
           t->derived + DERIVED_PER_INSTRUCTION <= BLOCK_MAX_DERIVED &&
           t->described + DESCRIPTION_PER_INSTRUCTION <= t->description + DESCRIPTION_MAX_SIZE;
}

/* mov %gs:saved_address, scratch; mov offset(scratch), scratch */
static void read_piece(struct translation *t, const struct operand *operand, enum opcode opcode,
                       int32_t offset)
{
    enum reg scratch = scratch_borrow(t);
    emit_restore(&t->at, scratch, FIELD(saved_address));
    if (operand->segment == SEGMENT_FS)
        EMIT(&t->at, PREFIX_FS);
    emit_memory(&t->at, opcode, scratch, at_register(scratch, offset));
}

static enum opcode load_of_size(unsigned size)
{
    return size >= 8 ? OP_LOAD : size == 4 ? OP_LOAD_32 : size == 2 ? OP_LOAD_16 : OP_LOAD_8;
}

static void save_address(struct translation *t, const struct operand *operand)
{
    emit_save(&t->at, copy_address_to_scratch(t, operand), FIELD(saved_address));
}

/* Logs the memory at the saved address, touching no byte outside the operand. */
static unsigned log_saved_memory(struct translation *t, const struct operand *operand)
{
    unsigned first = VALUE_WORDS + t->words;
    for (int32_t offset = 0; offset < operand->size; offset += 8) {
        unsigned left = operand->size - offset;
        if (left == 6) {
            /* The x87 state of 16-bit code: read the last 8 bytes, and drop the first 2. */
            read_piece(t, operand, OP_LOAD, offset - 2);
            emit_save(&t->at, t->scratch, FIELD(temporary));
            emit_restore(&t->at, t->scratch, FIELD(temporary) + 2);
        } else {
            read_piece(t, operand, load_of_size(left), offset);
        }
        log_register(t, t->scratch);
    }
    return first;
}

static int low_xmm(const ZydisDecodedOperand *argument)
{
    return argument->type == ZYDIS_OPERAND_TYPE_REGISTER ? vector_register(argument->reg.value)
                                                         : -1;
}

/* Whether the loaded bytes end up in a register that is logged anyway. */
static bool loads_into_result(const struct instruction *instruction, const struct operand *operand)
{
    const ZydisDecodedOperand *first = &instruction->arguments[0];
    switch (instruction->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX:
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_POP:
        return argument_register(first) != NO_REG && argument_register(first) != RSP;
    default:
        return instruction->control == CONTROL_INDIRECT ||
               (instruction_moves_vector(instruction) && low_xmm(first) >= 0 &&
                operand->size <= 16);
    }
}

static unsigned loaded_result(struct translation *t)
{
    const ZydisDecodedOperand *first = &t->instruction->arguments[0];
    struct formula formula;
    if (t->instruction->control == CONTROL_INDIRECT)
        return log_register(t, R9);
    if (low_xmm(first) >= 0)
        return t->knowledge.xmm[low_xmm(first)];
    knowledge_of(t, argument_register(first), &formula);
    return describe_value(t, formula);
}

/* Whether the reader already has the value that will be stored. */
static bool known_store(struct translation *t, const struct operand *operand, unsigned *value)
{
    const struct instruction *instruction = t->instruction;
    ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
    const ZydisDecodedOperand *from = &instruction->arguments[mnemonic != ZYDIS_MNEMONIC_PUSH];
    struct formula formula = formula_of(VALUE_ZERO, from->imm.value.s);
    if (mnemonic == ZYDIS_MNEMONIC_CALL) {
        formula.offset = (int64_t)(instruction->pc + instruction->decoded.length);
    } else if (instruction_moves_vector(instruction) && low_xmm(from) >= 0 && operand->size <= 16) {
        formula = formula_of(t->knowledge.xmm[low_xmm(from)], 0);
    } else if (mnemonic != ZYDIS_MNEMONIC_MOV && mnemonic != ZYDIS_MNEMONIC_PUSH) {
        return false;
    } else if (from->type != ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        if (argument_register(from) == NO_REG)
            return false;
        knowledge_of(t, argument_register(from), &formula);
    }
    *value = describe_value(t, formula);
    return true;
}

static void log_values_before(struct translation *t, struct access_plan *plan, unsigned i)
{
    const struct operand *operand = &plan->operands[i];
    plan->reads_back[i] = operand->kind != FF_LOAD && !known_store(t, operand, &plan->stored[i]);
    if (operand->kind == FF_LOAD && loads_into_result(t->instruction, operand)) {
        plan->loads_into_result = true;
    } else if (operand->kind == FF_LOAD && operand->size <= 8) {
        copy_load(t, load_of_size(operand->size), scratch_borrow(t), operand);
        plan->loaded[i] = log_register(t, t->scratch);
    } else if (operand->kind != FF_STORE || plan->reads_back[i]) {
        save_address(t, operand);
        if (operand->kind != FF_STORE)
            plan->loaded[i] = log_saved_memory(t, operand);
    }
}

void accesses_before(struct translation *t, struct access_plan *plan)
{
    if (plan->count && operand_varies(&plan->operands[0])) {
        varying_before(t, plan);
        return;
    }
    for (unsigned i = 0; i < plan->count; i++)
        plan->addresses[i] = knowledge_address(t, &plan->operands[i]);
    for (unsigned i = 0; i < plan->count && t->logs_values; i++)
        log_values_before(t, plan, i);
}

void accesses_after(struct translation *t, struct access_plan *plan)
{
    if (t->logs_stack)
        effects_apply(t, plan->loaded[0]);
    if (plan->count && operand_varies(&plan->operands[0])) {
        varying_after(t, plan);
        return;
    }
    if (plan->loads_into_result)
        plan->loaded[0] = loaded_result(t);
    for (unsigned i = 0; i < plan->count; i++) {
        const struct operand *operand = &plan->operands[i];
        if (plan->reads_back[i])
            plan->stored[i] = log_saved_memory(t, operand);
        describe_site(t, STEP_ACCESS, operand, plan->addresses[i]);
        if (t->logs_values && operand->kind != FF_STORE)
            describe_number(t, plan->loaded[i]);
        if (t->logs_values && operand->kind != FF_LOAD)
            describe_number(t, plan->stored[i]);
        t->accesses[operand->kind]++;
    }
}
