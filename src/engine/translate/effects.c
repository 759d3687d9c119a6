/* effects.c: follow what an instruction does to the registers.
 *
 * The reader always knows rsp, and at level full every register, so a result that it cannot work
 * out is logged. Below that level other results are forgotten until an address needs them. */
#include "engine/translate/translation.h"

/* The low `bits` of the formula, extended and then shifted right. */
struct result {
    struct formula formula;
    unsigned bits, shift;
    bool is_signed;
};

static bool is_memory(const ZydisDecodedOperand *argument)
{
    return argument->type == ZYDIS_OPERAND_TYPE_MEMORY;
}

/* Bits above the argument's size are not to be trusted. */
static bool source(const struct translation *t, const ZydisDecodedOperand *argument,
                   unsigned loaded, struct formula *formula)
{
    if (argument->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        *formula = formula_of(VALUE_ZERO, argument->imm.value.s);
        return true;
    }
    *formula = formula_of(loaded, 0);
    if (is_memory(argument))
        return loaded;
    enum reg reg = argument_register(argument);
    return reg != NO_REG && knowledge_of(t, reg, formula);
}

static bool address_of(const struct translation *t, const ZydisDecodedOperand *argument,
                       struct formula *formula)
{
    struct operand operand = decode_address(t->instruction, argument);
    struct formula base, index;
    return !operand.is_32_bit && knowledge_of(t, operand.base, &base) &&
           knowledge_of(t, operand.index, &index) &&
           formula_add(base, formula_of(VALUE_ZERO, operand.displacement), 1, &base) &&
           formula_add(base, index, operand.scale, formula);
}

static bool scaled(struct formula formula, int64_t scale, int64_t offset, struct formula *product)
{
    return formula_add(formula_of(VALUE_ZERO, offset), formula, scale, product);
}

static bool compute_with_constant(ZydisMnemonic mnemonic, struct formula first, uint64_t constant,
                                  struct result *result)
{
    unsigned count = constant & (result->bits - 1);
    result->formula = first;
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_SHL:
        return scaled(first, (int64_t)(1ULL << count), 0, &result->formula);
    case ZYDIS_MNEMONIC_SHR:
    case ZYDIS_MNEMONIC_SAR:
        result->shift = count;
        result->is_signed = mnemonic == ZYDIS_MNEMONIC_SAR;
        return true;
    case ZYDIS_MNEMONIC_AND:
        constant &= ~0ULL >> (64 - result->bits);
        result->bits = __builtin_popcountll(constant);
        return constant && !(constant & (constant + 1));
    default:
        return false;
    }
}

/* What the first argument, a register of 32 or 64 bits, becomes. */
static bool compute(const struct translation *t, unsigned loaded, struct result *result)
{
    const ZydisDecodedOperand *arguments = t->instruction->arguments;
    ZydisMnemonic mnemonic = t->instruction->decoded.mnemonic;
    struct formula first, second, *out = &result->formula;
    bool has_first = source(t, &arguments[0], loaded, &first);
    bool has_second = source(t, &arguments[1], loaded, &second);
    bool with_itself = arguments[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                       arguments[0].reg.value == arguments[1].reg.value;
    *result = (struct result){second, arguments[0].size, 0, false};
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
        return has_second;
    case ZYDIS_MNEMONIC_MOVZX:
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_CDQE:
        result->bits = arguments[1].size;
        result->is_signed = mnemonic != ZYDIS_MNEMONIC_MOVZX;
        return has_second;
    case ZYDIS_MNEMONIC_LEA:
        return address_of(t, &arguments[1], out);
    case ZYDIS_MNEMONIC_XOR:
        *out = formula_of(VALUE_ZERO, 0);
        return with_itself;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
        return has_first && has_second &&
               formula_add(first, second, mnemonic == ZYDIS_MNEMONIC_ADD ? 1 : -1, out);
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC:
        return has_first && scaled(first, 1, mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1, out);
    case ZYDIS_MNEMONIC_NEG:
    case ZYDIS_MNEMONIC_NOT:
        return has_first && scaled(first, -1, mnemonic == ZYDIS_MNEMONIC_NEG ? 0 : -1, out);
    case ZYDIS_MNEMONIC_IMUL:
        return t->instruction->decoded.operand_count_visible == 3 && has_second &&
               scaled(second, arguments[2].imm.value.s, 0, out);
    default:
        return has_first && arguments[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
               compute_with_constant(mnemonic, first, arguments[1].imm.value.u, result);
    }
}

/* Below level full a word has only 48 bits, so a result must not depend on the others. */
static bool learn_result(struct translation *t, enum reg reg, struct result result)
{
    struct formula formula = result.formula;
    unsigned size = t->instruction->arguments[0].size;
    bool is_cut = result.bits < 64 || result.shift;
    if (is_cut && !formula.base && !formula.index && !result.shift && !result.is_signed) {
        formula.offset &= (int64_t)(~0ULL >> (64 - result.bits));
    } else if (is_cut) {
        if (!t->logs_values && (!t->logs_accesses || result.bits > 32))
            return false;
        formula = formula_of(
            describe_derived(t, formula, result.bits, result.is_signed, result.shift), 0);
        if (result.is_signed && size == 32)
            formula = formula_of(describe_derived(t, formula, 32, false, 0), 0);
    }
    knowledge_set(t, reg, formula);
    return true;
}

/* Whether the register becomes another plus a constant, which holds even if neither is known. */
static bool follow_offset(struct translation *t, enum reg to)
{
    const ZydisDecodedOperand *second = &t->instruction->arguments[1];
    enum reg from = to;
    int64_t offset = 0;
    switch (t->instruction->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
        from = argument_register(second);
        break;
    case ZYDIS_MNEMONIC_LEA: {
        struct operand address = decode_address(t->instruction, second);
        from = address.index == NO_REG && !address.is_32_bit ? address.base : NO_REG;
        offset = address.displacement;
        break;
    }
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
        if (second->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
            return false;
        offset = t->instruction->decoded.mnemonic == ZYDIS_MNEMONIC_ADD ? second->imm.value.s
                                                                        : -second->imm.value.s;
        break;
    case ZYDIS_MNEMONIC_INC:
        offset = 1;
        break;
    case ZYDIS_MNEMONIC_DEC:
        offset = -1;
        break;
    default:
        return false;
    }
    if (from != NO_REG)
        knowledge_copy(t, to, from, offset);
    return from != NO_REG;
}

/* These return the registers they have dealt with. */

static unsigned follow_first_argument(struct translation *t, unsigned loaded)
{
    const ZydisDecodedOperand *first = &t->instruction->arguments[0];
    enum reg reg = argument_register(first);
    struct result result;
    if (reg == NO_REG || first->size < 32 || t->instruction->written != 1U << reg)
        return 0;
    if (first->size == 64 && follow_offset(t, reg))
        return 1U << reg;
    return compute(t, loaded, &result) && learn_result(t, reg, result) ? 1U << reg : 0;
}

static unsigned follow_stack(struct translation *t)
{
    const struct instruction *instruction = t->instruction;
    const ZydisDecodedOperand *first = &instruction->arguments[0];
    int64_t size = instruction->decoded.operand_width / 8;
    switch (instruction->decoded.meta.category) {
    case ZYDIS_CATEGORY_PUSH:
        knowledge_copy(t, RSP, RSP, -size);
        break;
    case ZYDIS_CATEGORY_POP:
        if (first->visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN && argument_register(first) == RSP)
            return 0;
        knowledge_copy(t, RSP, RSP, size);
        break;
    case ZYDIS_CATEGORY_CALL:
        knowledge_copy(t, RSP, RSP, -8);
        break;
    case ZYDIS_CATEGORY_RET:
        knowledge_copy(t, RSP, RSP, 8 + instruction->released);
        break;
    default:
        if (instruction->decoded.mnemonic != ZYDIS_MNEMONIC_LEAVE)
            return 0;
        knowledge_copy(t, RSP, RBP, size);
    }
    return 1U << RSP;
}

/* The branch itself changes rcx, so nothing can be logged after it. */
static unsigned follow_loop(struct translation *t)
{
    knowledge_copy(t, RCX, RCX, -1);
    struct formula count;
    if (t->instruction->decoded.address_width == 64)
        return 1U << RCX;
    if (!t->logs_values || !knowledge_of(t, RCX, &count))
        return 0;
    knowledge_set(t, RCX, formula_of(describe_derived(t, count, 32, false, 0), 0));
    return 1U << RCX;
}

static void tell_stack(struct translation *t)
{
    struct formula stack;
    if (!knowledge_of(t, RSP, &stack) || stack.index || !fits_32(stack.offset)) {
        stack = formula_of(log_register(t, RSP), 0);
        knowledge_set(t, RSP, stack);
    }
    if (stack.base != t->knowledge.stack.base || stack.offset != t->knowledge.stack.offset)
        describe_stack(t, stack);
    t->knowledge.stack = stack;
}

static void tell_register(struct translation *t, enum reg reg)
{
    struct formula formula;
    bool is_known = knowledge_of(t, reg, &formula);
    unsigned value = is_known ? describe_value(t, formula) : log_register(t, reg);
    if (!is_known || formula.base || formula.index) /* a constant is more use as it is */
        knowledge_set(t, reg, formula_of(value, 0));
    describe_assignment(t, VALUE_GENERAL + reg, value);
}

static int copied_xmm(const struct instruction *instruction)
{
    const ZydisDecodedOperand *second = &instruction->arguments[1];
    if (!instruction_moves_vector(instruction) || second->type != ZYDIS_OPERAND_TYPE_REGISTER)
        return -1;
    return second->size >= 128 ? vector_register(second->reg.value) : -1;
}

static void tell_xmm(struct translation *t, unsigned xmm)
{
    int copied = copied_xmm(t->instruction);
    unsigned value = copied >= 0 ? t->knowledge.xmm[copied] : log_xmm(t, xmm);
    t->knowledge.xmm[xmm] = value;
    describe_assignment(t, VALUE_XMM + 2 * xmm, value);
    describe_assignment(t, VALUE_XMM + 2 * xmm + 1, value + 1);
}

void effects_apply(struct translation *t, unsigned loaded)
{
    const struct instruction *instruction = t->instruction;
    unsigned written = instruction->written, followed = 0;
    if (instruction->is_brief) {
        knowledge_copy(t, RSP, RSP, instruction->stack_change);
        followed = 1U << RSP;
    } else if (written && instruction->control == CONTROL_COUNTED_BRANCH) {
        followed = follow_loop(t);
    } else if (written && !(written >> RSP & 1 && (followed = follow_stack(t)))) {
        followed = follow_first_argument(t, loaded);
    }
    for (unsigned rest = written & ~followed; rest; rest &= rest - 1)
        knowledge_forget(t, __builtin_ctz(rest));

    if (written >> RSP & 1)
        tell_stack(t);
    if (!t->logs_values)
        return;
    for (unsigned rest = written & ~(1U << RSP); rest; rest &= rest - 1)
        tell_register(t, __builtin_ctz(rest));
    for (unsigned rest = instruction->written_xmm; rest; rest &= rest - 1)
        tell_xmm(t, __builtin_ctz(rest));
}
