/* decode.c: decode an instruction, and sort out how control leaves it. */
#include "engine/translate/decode.h"

#include "abi/cpu_features.h"

#include <cpuid.h>
#include <footfall/marks.h>
#include <string.h>

static void note_register(struct instruction *instruction, ZydisRegister reg, bool written)
{
    enum reg general = general_register(reg);
    int vector = vector_register(reg);
    if (general != NO_REG) {
        instruction->used |= 1 << general;
        instruction->written |= written << general;
    } else if (vector >= 0 && vector < 16) {
        instruction->written_xmm |= written << vector;
    }
}

static void note_registers(struct instruction *instruction)
{
    bool is_string = instruction->decoded.meta.category == ZYDIS_CATEGORY_STRINGOP;
    for (unsigned i = 0; i < instruction->decoded.operand_count; i++) {
        const ZydisDecodedOperand *argument = &instruction->arguments[i];
        if (argument->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            note_register(instruction, argument->reg.value,
                          argument->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE);
        } else if (argument->type == ZYDIS_OPERAND_TYPE_MEMORY) {
            /* Zydis 4.0 does not list the pointers that cmps and scas move. */
            note_register(instruction, argument->mem.base, is_string);
            note_register(instruction, argument->mem.index, false);
        }
    }
    switch (instruction->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_VZEROALL:
    case ZYDIS_MNEMONIC_FXRSTOR:
    case ZYDIS_MNEMONIC_FXRSTOR64:
    case ZYDIS_MNEMONIC_XRSTOR:
    case ZYDIS_MNEMONIC_XRSTOR64:
        instruction->written_xmm = 0xffff;
        break;
    case ZYDIS_MNEMONIC_XLAT:
        instruction->used |= 1 << RAX | 1 << RBX;
        break;
    default:
        break;
    }
}

static void leave_to_engine(struct instruction *instruction, enum exit_kind exit)
{
    instruction->control = CONTROL_ENGINE;
    instruction->exit = exit;
    instruction->ends_block = true;
    instruction->is_undescribed = instruction->operand_count > 0 || exit == EXIT_LEGACY_SYSCALL;
    instruction->used = instruction->written = instruction->operand_count = 0;
    instruction->needs_new_address = false;
}

static void classify_transfer(struct instruction *instruction, enum control control,
                              ff_instruction_kind direct, ff_instruction_kind indirect)
{
    const ZydisDecodedOperand *first = &instruction->arguments[0];
    if (instruction->decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
        instruction->decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_NONE ||
        instruction->decoded.mnemonic == ZYDIS_MNEMONIC_XBEGIN) {
        leave_to_engine(instruction, EXIT_EMULATE);
        return;
    }
    instruction->ends_block = control != CONTROL_BRANCH;
    if (first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && first->imm.is_relative) {
        instruction->control = control;
        instruction->kind = direct;
        instruction->condition = instruction->decoded.opcode & 15;
        instruction->target = instruction->pc + instruction->decoded.length + first->imm.value.u;
    } else {
        instruction->control = CONTROL_INDIRECT;
        instruction->kind = indirect;
        if (first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
            instruction->released = first->imm.value.u;
        instruction->used |= 1 << RCX | 1 << R9;
    }
}

static void classify_nop(struct instruction *instruction)
{
    const ZydisDecodedInstructionRaw *raw = &instruction->decoded.raw;
    instruction->does_nothing = true;
    instruction->used = instruction->written = 0;
    instruction->needs_new_address = false;
    if (instruction->decoded.length == 7 && raw->modrm.mod == 2 &&
        (raw->disp.value == FOOTFALL_MARK_START || raw->disp.value == FOOTFALL_MARK_STOP))
        leave_to_engine(instruction,
                        raw->disp.value == FOOTFALL_MARK_START ? EXIT_START_MARK : EXIT_STOP_MARK);
}

/* GS is the engine's, and the reader has to be told when FS moves. */
static bool changes_segment(const struct instruction *instruction)
{
    const ZydisDecodedOperand *first = &instruction->arguments[0];
    switch (instruction->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_POP:
        return first->type == ZYDIS_OPERAND_TYPE_REGISTER &&
               (first->reg.value == ZYDIS_REGISTER_FS || first->reg.value == ZYDIS_REGISTER_GS);
    case ZYDIS_MNEMONIC_LFS:
    case ZYDIS_MNEMONIC_LGS:
    case ZYDIS_MNEMONIC_RDGSBASE:
    case ZYDIS_MNEMONIC_WRGSBASE:
    case ZYDIS_MNEMONIC_WRFSBASE:
        return true;
    default:
        return false;
    }
}

static bool stores_x87_state(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_FNSTENV:
    case ZYDIS_MNEMONIC_FNSAVE:
    case ZYDIS_MNEMONIC_FXSAVE:
    case ZYDIS_MNEMONIC_FXSAVE64:
    case ZYDIS_MNEMONIC_XSAVE:
    case ZYDIS_MNEMONIC_XSAVE64:
    case ZYDIS_MNEMONIC_XSAVEC:
    case ZYDIS_MNEMONIC_XSAVEC64:
    case ZYDIS_MNEMONIC_XSAVEOPT:
    case ZYDIS_MNEMONIC_XSAVEOPT64:
        return true;
    default:
        return false;
    }
}

/* Those that the processor lacks are left to fault by themselves. A replay runs none that did. */
static bool takes_input(const struct instruction *instruction)
{
    uint32_t features[4] = {0};
    switch (engine.has_inputs ? instruction->decoded.mnemonic : ZYDIS_MNEMONIC_INVALID) {
    case ZYDIS_MNEMONIC_RDTSC:
    case ZYDIS_MNEMONIC_RDTSCP:
    case ZYDIS_MNEMONIC_CPUID:
    case ZYDIS_MNEMONIC_XGETBV:
        return true;
    case ZYDIS_MNEMONIC_LSL:
        return instruction->arguments[1].type == ZYDIS_OPERAND_TYPE_REGISTER;
    case ZYDIS_MNEMONIC_RDRAND:
        cpu_identify(0, 1, 0, features);
        return engine.moment || features[2] & bit_RDRND;
    case ZYDIS_MNEMONIC_RDSEED:
        cpu_identify(0, 7, 0, features);
        return engine.moment || features[1] & bit_RDSEED;
    case ZYDIS_MNEMONIC_RDPID:
        cpu_identify(0, 7, 0, features);
        return engine.moment || features[2] & bit_RDPID;
    case ZYDIS_MNEMONIC_RDPKRU:
        cpu_identify(0, 7, 0, features);
        return engine.moment || features[2] & bit_OSPKE;
    default:
        return false;
    }
}

static void classify_other(struct instruction *instruction)
{
    ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
    uint64_t vector = mnemonic == ZYDIS_MNEMONIC_INT ? instruction->arguments[0].imm.value.u : 0;
    if (mnemonic == ZYDIS_MNEMONIC_SYSCALL) {
        leave_to_engine(instruction, EXIT_SYSCALL);
        instruction->kind = FF_INSTRUCTION_SYSCALL;
    } else if (mnemonic == ZYDIS_MNEMONIC_INT3 || mnemonic == ZYDIS_MNEMONIC_INT1 || vector == 3) {
        leave_to_engine(instruction, EXIT_BREAKPOINT);
    } else if (vector == 0x80) {
        leave_to_engine(instruction, EXIT_LEGACY_SYSCALL);
    } else if (changes_segment(instruction) || takes_input(instruction)) {
        leave_to_engine(instruction, EXIT_EMULATE);
    } else if (mnemonic == ZYDIS_MNEMONIC_PAUSE && engine.level == FF_LEVEL_FULL) {
        leave_to_engine(instruction, EXIT_YIELD);
    } else if (engine.has_inputs && stores_x87_state(&instruction->decoded)) {
        instruction->exit = EXIT_SAVED_STATE;
        instruction->ends_block = true;
    } else if (instruction_is_locked(instruction) && engine.channel->settings.has_chaos) {
        instruction->exit = EXIT_LOCKED;
        instruction->ends_block = true;
    } else {
        instruction->pushes_flags =
            mnemonic == ZYDIS_MNEMONIC_PUSHFQ || mnemonic == ZYDIS_MNEMONIC_PUSHF;
        instruction->pops_flags =
            mnemonic == ZYDIS_MNEMONIC_POPFQ || mnemonic == ZYDIS_MNEMONIC_POPF;
        instruction->ends_block = instruction_varies(instruction) || instruction->pops_flags ||
                                  mnemonic == ZYDIS_MNEMONIC_UD2 || mnemonic == ZYDIS_MNEMONIC_HLT;
    }
}

static void classify(struct instruction *instruction)
{
    ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
    bool is_counted = (instruction->decoded.opcode & 0xfc) == 0xe0;
    if (mnemonic == ZYDIS_MNEMONIC_XEND || mnemonic == ZYDIS_MNEMONIC_XABORT)
        return; /* no transaction ever starts, so they go nowhere */
    if (mnemonic == ZYDIS_MNEMONIC_NOP || mnemonic == ZYDIS_MNEMONIC_ENDBR64) {
        classify_nop(instruction);
        return;
    }
    switch (instruction->decoded.meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        classify_transfer(instruction, is_counted ? CONTROL_COUNTED_BRANCH : CONTROL_BRANCH,
                          FF_INSTRUCTION_BRANCH, FF_INSTRUCTION_BRANCH);
        break;
    case ZYDIS_CATEGORY_UNCOND_BR:
        classify_transfer(instruction, CONTROL_JUMP, FF_INSTRUCTION_JUMP,
                          FF_INSTRUCTION_JUMP_INDIRECT);
        break;
    case ZYDIS_CATEGORY_CALL:
        classify_transfer(instruction, CONTROL_CALL, FF_INSTRUCTION_CALL,
                          FF_INSTRUCTION_CALL_INDIRECT);
        break;
    case ZYDIS_CATEGORY_RET:
        classify_transfer(instruction, CONTROL_INDIRECT, FF_INSTRUCTION_RETURN,
                          FF_INSTRUCTION_RETURN);
        break;
    default:
        classify_other(instruction);
    }
}

enum decode_result decode(const uint8_t *bytes, size_t size, uint64_t pc,
                          struct instruction *instruction)
{
    ZydisDecoder decoder;
    ZydisDecoderContext context;
    ZydisDecodedInstruction *decoded = &instruction->decoded;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE); /* no-ops on Linux */
    ZyanStatus status = ZydisDecoderDecodeInstruction(&decoder, &context, bytes, size, decoded);
    instruction->arguments[0].type = instruction->arguments[1].type = ZYDIS_OPERAND_TYPE_UNUSED;
    if (ZYAN_SUCCESS(status) && decoded->operand_count)
        status = ZydisDecoderDecodeOperands(&decoder, &context, decoded, instruction->arguments,
                                            decoded->operand_count);
    if (!ZYAN_SUCCESS(status))
        return status == ZYDIS_STATUS_NO_MORE_DATA ? DECODE_CUT_SHORT : DECODE_INVALID;

    instruction->pc = pc;
    instruction->bytes = bytes;
    memset(&instruction->control, 0,
           offsetof(struct instruction, decoded) - offsetof(struct instruction, control));
    note_registers(instruction);
    decode_operands(instruction);
    classify(instruction);
    instruction->stores_x87_state = stores_x87_state(decoded);
    unsigned count = instruction->operand_count;
    instruction->accesses_memory = count || instruction->is_undescribed;
    instruction->stores =
        instruction->is_undescribed || (count && instruction->operands[count - 1].kind != FF_LOAD);
    return DECODED;
}

bool decode_at(uint64_t pc, struct instruction *instruction)
{
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    size_t size = sizeof bytes;
    if (!guest_read(bytes, pc, size))
        size = PAGE - pc % PAGE < size && guest_read(bytes, pc, PAGE - pc % PAGE) ? PAGE - pc % PAGE
                                                                                  : 0;
    bool is_decoded = decode(bytes, size, pc, instruction) == DECODED;
    instruction->bytes = NULL;
    return is_decoded;
}

bool instruction_moves_vector(const struct instruction *instruction)
{
    if (instruction->decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX ||
        instruction->decoded.operand_count_visible != 2)
        return false;
    switch (instruction->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_MOVAPS:
    case ZYDIS_MNEMONIC_MOVAPD:
    case ZYDIS_MNEMONIC_MOVUPS:
    case ZYDIS_MNEMONIC_MOVUPD:
    case ZYDIS_MNEMONIC_MOVDQA:
    case ZYDIS_MNEMONIC_MOVDQU:
    case ZYDIS_MNEMONIC_MOVD:
    case ZYDIS_MNEMONIC_MOVQ:
    case ZYDIS_MNEMONIC_MOVSS:
    case ZYDIS_MNEMONIC_MOVSD:
    case ZYDIS_MNEMONIC_VMOVAPS:
    case ZYDIS_MNEMONIC_VMOVAPD:
    case ZYDIS_MNEMONIC_VMOVUPS:
    case ZYDIS_MNEMONIC_VMOVUPD:
    case ZYDIS_MNEMONIC_VMOVDQA:
    case ZYDIS_MNEMONIC_VMOVDQU:
    case ZYDIS_MNEMONIC_VMOVD:
    case ZYDIS_MNEMONIC_VMOVQ:
    case ZYDIS_MNEMONIC_VMOVSS:
    case ZYDIS_MNEMONIC_VMOVSD:
        return true;
    default:
        return false;
    }
}
