/* operands.c: work out which memory accesses an instruction makes, from what Zydis says of it. */
#include "engine/translate/decode.h"

struct operand decode_address(const struct instruction *instruction,
                              const ZydisDecodedOperand *argument)
{
    const ZydisDecodedOperandMem *memory = &argument->mem;
    struct operand operand = {
        .displacement = memory->disp.value,
        .size = argument->size / 8,
        .base = general_register(memory->base),
        .index = general_register(memory->index),
        .scale = memory->scale ? memory->scale : 1,
        .is_32_bit = instruction->decoded.address_width == 32,
    };
    if (memory->type != ZYDIS_MEMOP_TYPE_AGEN && memory->segment == ZYDIS_REGISTER_FS)
        operand.segment = SEGMENT_FS;
    if (memory->type != ZYDIS_MEMOP_TYPE_AGEN && memory->segment == ZYDIS_REGISTER_GS)
        operand.segment = SEGMENT_GS;
    if (memory->base == ZYDIS_REGISTER_RIP || memory->base == ZYDIS_REGISTER_EIP)
        operand.displacement += (int64_t)(instruction->pc + instruction->decoded.length);
    if (operand.is_32_bit && operand.base == NO_REG && memory->index == ZYDIS_REGISTER_NONE) {
        operand.displacement = (uint32_t)operand.displacement;
        operand.is_32_bit = false;
    }
    return operand;
}

static bool only_names_memory(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
    case ZYDIS_CATEGORY_PREFETCH:
    case ZYDIS_CATEGORY_PREFETCHWT1:
    case ZYDIS_CATEGORY_CLDEMOTE:
    case ZYDIS_CATEGORY_CLFLUSHOPT:
    case ZYDIS_CATEGORY_CLWB:
    case ZYDIS_CATEGORY_INTERRUPT:
        return true;
    default:
        return decoded->mnemonic == ZYDIS_MNEMONIC_CLFLUSH ||
               decoded->mnemonic == ZYDIS_MNEMONIC_UD0 || decoded->mnemonic == ZYDIS_MNEMONIC_UD1;
    }
}

static bool defies_description(const struct instruction *instruction)
{
    switch (instruction->decoded.meta.category) {
    case ZYDIS_CATEGORY_CLZERO:
    case ZYDIS_CATEGORY_ENQCMD:
    case ZYDIS_CATEGORY_PADLOCK:
    case ZYDIS_CATEGORY_IOSTRINGOP:
        return true;
    case ZYDIS_CATEGORY_AMX_TILE:
        return instruction->arguments[0].type == ZYDIS_OPERAND_TYPE_MEMORY ||
               instruction->arguments[1].type == ZYDIS_OPERAND_TYPE_MEMORY;
    default:
        return false;
    }
}

static void set_lanes(struct operand *operand, unsigned size, ZydisRegister mask)
{
    operand->shape = SHAPE_LANES;
    operand->lanes = operand->size / size;
    operand->size = size;
    operand->mask = mask;
}

static unsigned register_bytes(ZydisRegister reg)
{
    return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg) / 8;
}

static void shape_gather(const struct instruction *instruction, const ZydisDecodedOperand *argument,
                         struct operand *operand)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    bool is_evex = decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX;
    operand->shape = SHAPE_GATHER;
    operand->size = (is_evex ? decoded->raw.evex.W : decoded->raw.vex.W) ? 8 : 4;
    operand->index_size = decoded->opcode & 1 ? 8 : 4;
    operand->indices = argument->mem.index;
    operand->mask = is_evex ? decoded->avx.mask.reg : instruction->arguments[2].reg.value;
    unsigned widest = operand->size > operand->index_size ? operand->size : operand->index_size;
    operand->lanes = decoded->avx.vector_length / 8 / widest;
    if (operand->lanes * operand->index_size > register_bytes(operand->indices))
        operand->lanes = register_bytes(operand->indices) / operand->index_size;
}

/* Whether AVX-512 leaves the memory of inactive lanes alone. A store always does, even one such as
 * vextracti32x4 that can fault there. */
static bool suppresses_inactive_lanes(const ZydisDecodedInstruction *decoded, ff_access_kind kind)
{
    if (decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX || !decoded->raw.evex.aaa)
        return false;
    if (kind != FF_LOAD)
        return true;
    switch (decoded->meta.exception_class) {
    case ZYDIS_EXCEPTION_CLASS_E1:
    case ZYDIS_EXCEPTION_CLASS_E2:
    case ZYDIS_EXCEPTION_CLASS_E3:
    case ZYDIS_EXCEPTION_CLASS_E4:
    case ZYDIS_EXCEPTION_CLASS_E5:
    case ZYDIS_EXCEPTION_CLASS_E6:
    case ZYDIS_EXCEPTION_CLASS_E10:
    case ZYDIS_EXCEPTION_CLASS_E11:
        return true;
    default:
        return false;
    }
}

/* In these, a lane of the result does not come from the same lane of memory. */
static bool mixes_lanes(ZydisMnemonic mnemonic)
{
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_VDBPSADBW:
    case ZYDIS_MNEMONIC_VGF2P8AFFINEQB:
    case ZYDIS_MNEMONIC_VGF2P8AFFINEINVQB:
    case ZYDIS_MNEMONIC_VCVTNE2PS2BF16:
    case ZYDIS_MNEMONIC_V4FMADDPS:
    case ZYDIS_MNEMONIC_V4FMADDSS:
    case ZYDIS_MNEMONIC_V4FNMADDPS:
    case ZYDIS_MNEMONIC_V4FNMADDSS:
    case ZYDIS_MNEMONIC_VP4DPWSSD:
    case ZYDIS_MNEMONIC_VP4DPWSSDS:
        return true;
    default:
        return false;
    }
}

/* One that mixes lanes is taken like a broadcast: it loads all, if any lane is active. */
static void shape_masked(const struct instruction *instruction, unsigned element_size,
                         struct operand *operand)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    static const uint8_t copies[ZYDIS_BROADCAST_MODE_MAX_VALUE + 1] = {
        [ZYDIS_BROADCAST_MODE_1_TO_2] = 2,   [ZYDIS_BROADCAST_MODE_1_TO_4] = 4,
        [ZYDIS_BROADCAST_MODE_1_TO_8] = 8,   [ZYDIS_BROADCAST_MODE_1_TO_16] = 16,
        [ZYDIS_BROADCAST_MODE_1_TO_32] = 32, [ZYDIS_BROADCAST_MODE_1_TO_64] = 64,
        [ZYDIS_BROADCAST_MODE_2_TO_4] = 4,   [ZYDIS_BROADCAST_MODE_2_TO_8] = 8,
        [ZYDIS_BROADCAST_MODE_2_TO_16] = 16, [ZYDIS_BROADCAST_MODE_4_TO_8] = 8,
        [ZYDIS_BROADCAST_MODE_4_TO_16] = 16, [ZYDIS_BROADCAST_MODE_8_TO_16] = 16,
    };
    operand->copies = mixes_lanes(decoded->mnemonic) ? instruction->arguments[0].element_count
                                                     : copies[decoded->avx.broadcast.mode];
    set_lanes(operand, operand->copies ? operand->size : element_size, decoded->avx.mask.reg);
    ZydisInstructionCategory category = decoded->meta.category;
    if (category == ZYDIS_CATEGORY_COMPRESS || category == ZYDIS_CATEGORY_EXPAND)
        operand->shape = SHAPE_PACKED_LANES;
}

static void shape_by_mnemonic(const struct instruction *instruction, struct operand *operand)
{
    const ZydisDecodedOperand *second = &instruction->arguments[1];
    switch (instruction->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_VMASKMOVPS:
    case ZYDIS_MNEMONIC_VPMASKMOVD:
        set_lanes(operand, 4, second->reg.value);
        break;
    case ZYDIS_MNEMONIC_VMASKMOVPD:
    case ZYDIS_MNEMONIC_VPMASKMOVQ:
        set_lanes(operand, 8, second->reg.value);
        break;
    case ZYDIS_MNEMONIC_MASKMOVQ:
    case ZYDIS_MNEMONIC_MASKMOVDQU:
    case ZYDIS_MNEMONIC_VMASKMOVDQU:
        operand->kind = FF_STORE;
        set_lanes(operand, 1, second->reg.value);
        break;
    case ZYDIS_MNEMONIC_BT:
    case ZYDIS_MNEMONIC_BTS:
    case ZYDIS_MNEMONIC_BTR:
    case ZYDIS_MNEMONIC_BTC:
        operand->bit_offset = argument_register(second);
        operand->shape = operand->bit_offset == NO_REG ? SHAPE_PLAIN : SHAPE_BIT_OFFSET;
        break;
    case ZYDIS_MNEMONIC_ENTER:
        operand->lanes = second->imm.value.u % 32;
        if (operand->lanes) {
            operand->shape = SHAPE_FRAMES;
            operand->displacement = (uint16_t)instruction->arguments[0].imm.value.u;
        }
        break;
    case ZYDIS_MNEMONIC_XLAT:
        operand->shape = SHAPE_TABLE;
        break;
    default:
        break;
    }
}

static bool is_xsave_family(const ZydisDecodedInstruction *decoded)
{
    ZydisInstructionCategory category = decoded->meta.category;
    return category == ZYDIS_CATEGORY_XSAVE || category == ZYDIS_CATEGORY_XSAVEOPT;
}

static void find_shape(const struct instruction *instruction, const ZydisDecodedOperand *argument,
                       struct operand *operand)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    ZydisInstructionCategory category = decoded->meta.category;
    if (argument->mem.type == ZYDIS_MEMOP_TYPE_VSIB) {
        shape_gather(instruction, argument, operand);
    } else if (category == ZYDIS_CATEGORY_STRINGOP &&
               decoded->attributes &
                   (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)) {
        operand->shape = SHAPE_REPEAT;
    } else if (is_xsave_family(decoded)) {
        bool compacts = decoded->mnemonic == ZYDIS_MNEMONIC_XSAVEC ||
                        decoded->mnemonic == ZYDIS_MNEMONIC_XSAVEC64;
        operand->shape = compacts ? SHAPE_COMPACTED_XSAVE_AREA : SHAPE_XSAVE_AREA;
    } else if (suppresses_inactive_lanes(decoded, operand->kind) && argument->element_size >= 8) {
        shape_masked(instruction, argument->element_size / 8, operand);
    } else {
        shape_by_mnemonic(instruction, operand);
    }
}

/* Zydis gives a stack operand as plain (%rsp), whichever way rsp moves first. */
static void adjust_for_stack(const struct instruction *instruction,
                             const ZydisDecodedOperand *argument, struct operand *operand)
{
    bool is_implied = argument->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
    if (is_implied && (operand->base == RSP || operand->base == RBP)) {
        operand->is_32_bit = false;
        operand->segment = SEGMENT_NONE;
        operand->displacement = operand->kind == FF_STORE ? -operand->size : 0;
    } else if (instruction->decoded.mnemonic == ZYDIS_MNEMONIC_POP && operand->base == RSP) {
        operand->displacement += operand->size;
    }
}

static void add_operand(struct instruction *instruction, const ZydisDecodedOperand *argument)
{
    bool reads = argument->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
    bool writes = argument->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    if (is_xsave_family(&instruction->decoded))
        reads = !writes;
    struct operand operand = decode_address(instruction, argument);
    operand.kind = !writes ? FF_LOAD : reads ? FF_MODIFY : FF_STORE;
    adjust_for_stack(instruction, argument, &operand);
    find_shape(instruction, argument, &operand);
    if (operand_varies(&operand) && operand.kind == FF_MODIFY)
        operand.kind = FF_STORE; /* a merging store does not read */

    if (!operand.size || instruction->operand_count == COUNT_OF(instruction->operands))
        instruction->is_undescribed = true;
    else
        instruction->operands[instruction->operand_count++] = operand;
}

void decode_operands(struct instruction *instruction)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    instruction->is_undescribed = defies_description(instruction);
    for (unsigned i = 0; i < decoded->operand_count; i++) {
        const ZydisDecodedOperand *argument = &instruction->arguments[i];
        if (argument->type != ZYDIS_OPERAND_TYPE_MEMORY)
            continue;
        const ZydisDecodedOperandMem *memory = &argument->mem;
        bool accesses = memory->type != ZYDIS_MEMOP_TYPE_AGEN && !only_names_memory(decoded);
        if (memory->base == ZYDIS_REGISTER_RIP || memory->base == ZYDIS_REGISTER_EIP ||
            (memory->segment == ZYDIS_REGISTER_GS && memory->type != ZYDIS_MEMOP_TYPE_AGEN)) {
            instruction->needs_new_address = true;
            instruction->address = decode_address(instruction, argument);
        }
        if (accesses)
            add_operand(instruction, argument);
    }

    struct operand *operands = instruction->operands;
    if (instruction->is_undescribed) {
        instruction->operand_count = 0;
    } else if (instruction->operand_count == 2 && operands[0].kind == FF_STORE) {
        struct operand store = operands[0];
        operands[0] = operands[1];
        operands[1] = store;
    }
}
