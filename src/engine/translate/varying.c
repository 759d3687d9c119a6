/* varying.c: instructions whose accesses vary in number or size: rep, masked moves, gathers, xsave
 * and nested enter.
 *
 * Each saves what it starts from in the thread. The engine works from that after a fault, for
 * xsave, and at level full always. Otherwise the words logged here describe the accesses. */
#include "engine/cache/space.h"
#include "engine/translate/translation.h"

static ZydisEncoderOperand register_argument(ZydisRegister reg)
{
    return (ZydisEncoderOperand){.type = ZYDIS_OPERAND_TYPE_REGISTER, .reg.value = reg};
}

static ZydisEncoderOperand field_argument(int32_t field, unsigned size)
{
    return (ZydisEncoderOperand){.type = ZYDIS_OPERAND_TYPE_MEMORY,
                                 .mem = {.displacement = field, .size = size}};
}

/* For the rare instructions that emit.h has no encoder for. Memory is a field of the thread. */
static void encode(struct translation *t, ZydisMnemonic mnemonic, unsigned count,
                   const ZydisEncoderOperand *arguments)
{
    ZydisEncoderRequest request = {
        .machine_mode = ZYDIS_MACHINE_MODE_LONG_64, .mnemonic = mnemonic, .operand_count = count};
    for (unsigned i = 0; i < count; i++) {
        request.operands[i] = arguments[i];
        if (arguments[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            request.prefixes = ZYDIS_ATTRIB_HAS_SEGMENT_GS;
    }
    ZyanUSize size = ZYDIS_MAX_INSTRUCTION_LENGTH;
    if (!ZYAN_SUCCESS(ZydisEncoderEncodeInstruction(&request, t->at, &size)))
        engine_fail("cannot encode %s for the instruction at %#lx",
                    ZydisMnemonicGetString(mnemonic), t->instruction->pc);
    t->at += size;
}

#define ENCODE(t, mnemonic, ...)                                                                   \
    encode(t, mnemonic,                                                                            \
           sizeof((ZydisEncoderOperand[]){__VA_ARGS__}) / sizeof(ZydisEncoderOperand),             \
           (ZydisEncoderOperand[]){__VA_ARGS__})

static unsigned register_size(ZydisRegister reg)
{
    return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg) / 8;
}

/* movl $mask, %gs:temporary; pext %gs:temporary, low, low */
static void keep_low_bits(struct translation *t, ZydisEncoderOperand low, unsigned count)
{
    emit_set_field(&t->at, FIELD(temporary), (1U << count) - 1);
    ENCODE(t, ZYDIS_MNEMONIC_PEXT, low, low, field_argument(FIELD(temporary), 4));
}

/* kmov, movmsk or pmovmskb mask, scratch; keep the bits that have lanes
 * For a broadcast then: pext scratch, scratch, scratch; keep the lowest bit */
static enum reg read_mask(struct translation *t, const struct operand *operand)
{
    unsigned lanes = operand->copies ? operand->copies : operand->lanes;
    enum reg scratch = scratch_borrow(t);
    ZydisEncoderOperand low = register_argument(ZYDIS_REGISTER_EAX + scratch);
    ZydisEncoderOperand whole = register_argument(ZYDIS_REGISTER_RAX + scratch);
    ZydisEncoderOperand mask = register_argument(operand->mask);
    unsigned bits = register_size(operand->mask) / operand->size;
    if (ZydisRegisterGetClass(operand->mask) == ZYDIS_REGCLASS_MASK) {
        bits = lanes > 16 ? lanes : 16;
        ENCODE(t,
               bits == 64   ? ZYDIS_MNEMONIC_KMOVQ
               : bits == 32 ? ZYDIS_MNEMONIC_KMOVD
                            : ZYDIS_MNEMONIC_KMOVW,
               bits == 64 ? whole : low, mask);
    } else {
        ENCODE(t,
               operand->size == 1   ? ZYDIS_MNEMONIC_PMOVMSKB
               : operand->size == 4 ? ZYDIS_MNEMONIC_VMOVMSKPS
                                    : ZYDIS_MNEMONIC_VMOVMSKPD,
               low, mask);
    }
    if (lanes < bits)
        keep_low_bits(t, low, lanes);
    if (operand->copies) {
        ENCODE(t, ZYDIS_MNEMONIC_PEXT, whole, whole, whole);
        keep_low_bits(t, low, 1);
    }
    return scratch;
}

/* vmovups indices, %gs:varying.indices */
static void save_indices(struct translation *t, ZydisRegister indices)
{
    ZydisEncoderOperand field = field_argument(FIELD(varying.indices), register_size(indices));
    if (vector_register(indices) >= 16 || register_size(indices) == 64)
        ENCODE(t, ZYDIS_MNEMONIC_VMOVUPS, field, register_argument(ZYDIS_REGISTER_K0),
               register_argument(indices));
    else
        ENCODE(t, ZYDIS_MNEMONIC_VMOVUPS, field, register_argument(indices));
}

static void describe_lanes(struct translation *t, const struct operand *operand,
                           struct formula address, unsigned mask, unsigned first, unsigned count)
{
    describe_site(t, operand->shape == SHAPE_PACKED_LANES ? STEP_PACKED_LANES : STEP_LANES, operand,
                  address);
    describe_number(t, mask);
    describe_number(t, first);
    describe_number(t, count);
}

/* A mask word holds 32 lanes. */
static unsigned log_mask(struct translation *t, const struct operand *operand, int32_t half)
{
    emit_field(&t->at, OP_LOAD_32, scratch_borrow(t), FIELD(varying.mask) + 4 * half);
    return log_tally(t, t->scratch,
                     operand->kind == FF_LOAD ? TALLY_LANES_LOAD : TALLY_LANES_STORE);
}

static void log_gather(struct translation *t, const struct operand *operand, struct formula address)
{
    unsigned base = describe_value(t, address), mask = log_mask(t, operand, 0);
    for (unsigned lane = 0; lane < operand->lanes; lane++) {
        emit_field(&t->at, operand->index_size == 8 ? OP_LOAD : OP_LOAD_SIGNED_32, t->scratch,
                   FIELD(varying.indices) + (int32_t)(lane * operand->index_size));
        address = (struct formula){base, log_register(t, t->scratch), operand->scale, 0};
        describe_lanes(t, operand, address, mask, lane, 1);
    }
}

static void log_lanes(struct translation *t, const struct operand *operand)
{
    struct formula address = knowledge_address(t, operand);
    if (operand->shape == SHAPE_GATHER) {
        log_gather(t, operand, address);
        return;
    }
    describe_lanes(t, operand, address, log_mask(t, operand, 0), 0,
                   operand->lanes < 32 ? operand->lanes : 32);
    if (operand->lanes > 32) {
        address.offset += 32;
        describe_lanes(t, operand, address, log_mask(t, operand, 1), 0, 32);
    }
}

/* A byte compress of 64 lanes would need the low half's population to place the high half, and
 * the reader does not cut the addresses that it works out to 32 bits. */
static bool needs_engine(const struct translation *t, const struct operand *operand)
{
    return t->logs_values || operand_is_xsave_area(operand) || operand->shape == SHAPE_FRAMES ||
           (operand->is_32_bit &&
            (operand->shape == SHAPE_REPEAT || operand->shape == SHAPE_GATHER)) ||
           (operand->shape == SHAPE_PACKED_LANES && operand->lanes > 32);
}

void varying_before(struct translation *t, struct access_plan *plan)
{
    const struct operand *operand = &plan->operands[0];
    struct varying *varying = space_allocate(sizeof *varying);
    varying->count = plan->count;
    memcpy(varying->operands, plan->operands, sizeof varying->operands);
    t->block->varying = varying;
    t->exits_for_accesses = needs_engine(t, operand);

    if (operand->shape == SHAPE_REPEAT) {
        emit_save(&t->at, operand->base, FIELD(varying.address));
        for (unsigned i = 0; i < plan->count && !t->exits_for_accesses; i++)
            plan->addresses[i] = knowledge_address(t, &plan->operands[i]);
        return;
    }
    if (operand->shape == SHAPE_FRAMES) {
        emit_save(&t->at, RBP, FIELD(varying.address));
        return;
    }
    struct operand unsegmented = *operand;
    unsegmented.segment = SEGMENT_NONE;
    if (!operand_is_xsave_area(operand))
        emit_save(&t->at, read_mask(t, operand), FIELD(varying.mask));
    emit_save(&t->at, copy_address_to_scratch(t, &unsegmented), FIELD(varying.address));
    if (operand->shape == SHAPE_GATHER)
        save_indices(t, operand->indices);
    if (!t->exits_for_accesses)
        log_lanes(t, operand);
}

static enum tally repeat_tally(const struct access_plan *plan)
{
    enum tally first = plan->operands[0].kind == FF_LOAD ? TALLY_REPEAT_LOAD : TALLY_REPEAT_STORE;
    if (plan->count == 2)
        first = plan->operands[1].kind == FF_LOAD ? TALLY_REPEAT_COMPARE : TALLY_REPEAT_MOVE;
    return first + __builtin_ctz(plan->operands[0].size);
}

/* mov %gs:varying.address, scratch; not scratch; lea 1(pointer,scratch), scratch */
void varying_after(struct translation *t, const struct access_plan *plan)
{
    if (plan->operands[0].shape != SHAPE_REPEAT || t->exits_for_accesses)
        return;
    enum reg scratch = scratch_borrow(t);
    emit_restore(&t->at, scratch, FIELD(varying.address));
    emit_registers(&t->at, 0xf7 | OP_WIDE, 2, scratch);
    emit_memory(&t->at, OP_LEA, scratch, (struct address){plan->operands[0].base, scratch, 1, 1});
    unsigned distance = log_tally(t, scratch, repeat_tally(plan));
    for (unsigned i = 0; i < plan->count; i++) {
        describe_site(t, STEP_REPEAT, &plan->operands[i], plan->addresses[i]);
        describe_number(t, distance);
    }
}
