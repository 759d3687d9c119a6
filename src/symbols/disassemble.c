/* disassemble.c: instructions as text, by Zydis. */
#include "symbols/disassemble.h"

#include "symbols/att_syntax.h"

static bool decode(const ff_instruction *instruction, ZydisDecodedInstruction *decoded,
                   ZydisDecodedOperand *operands)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, instruction->bytes, instruction->length,
                                               decoded, operands));
}

void disassemble(const ff_instruction *instruction, char text[DISASSEMBLY_SIZE])
{
    struct decoded decoded;
    g_autoptr(GString) spelling = g_string_sized_new(DISASSEMBLY_SIZE);
    if (decode(instruction, &decoded.instruction, decoded.operands))
        att_format(&decoded, instruction->address, spelling);
    g_strlcpy(text, spelling->len ? spelling->str : "(bad)", DISASSEMBLY_SIZE);
}

char *disassemble_opcode(const ff_instruction *instruction)
{
    struct decoded decoded;
    if (!decode(instruction, &decoded.instruction, decoded.operands))
        return g_strdup("(bad)");
    ZydisInstructionAttributes has = decoded.instruction.attributes;
    const char *prefix = has & ZYDIS_ATTRIB_HAS_LOCK    ? "lock "
                         : has & ZYDIS_ATTRIB_HAS_REP   ? "rep "
                         : has & ZYDIS_ATTRIB_HAS_REPE  ? "repe "
                         : has & ZYDIS_ATTRIB_HAS_REPNE ? "repne "
                                                        : "";
    return g_strconcat(prefix, ZydisMnemonicGetString(decoded.instruction.mnemonic), NULL);
}

const char *disassemble_extension(const ff_instruction *instruction)
{
    struct decoded decoded;
    return decode(instruction, &decoded.instruction, decoded.operands)
               ? ZydisISAExtGetString(decoded.instruction.meta.isa_ext)
               : "(bad)";
}

bool disassemble_target(const ff_instruction *instruction, uint64_t *target)
{
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    return decode(instruction, &decoded, operands) && decoded.operand_count > 0 &&
           operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operands[0].imm.is_relative &&
           ZYAN_SUCCESS(
               ZydisCalcAbsoluteAddress(&decoded, &operands[0], instruction->address, target));
}

enum bit_operation disassemble_bit_operation(const ff_instruction *instruction, uint64_t *constant)
{
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!decode(instruction, &decoded, operands) || decoded.operand_count_visible != 2 ||
        operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER ||
        operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return BIT_OTHER;
    *constant = operands[1].imm.value.u;
    switch (decoded.mnemonic) {
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_TEST:
        return BIT_AND;
    case ZYDIS_MNEMONIC_OR:
        return BIT_OR;
    case ZYDIS_MNEMONIC_SHL:
        return BIT_SHIFT_LEFT;
    default:
        return BIT_OTHER;
    }
}

bool disassemble_is_masked_compare(const ff_instruction *instruction)
{
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    return decode(instruction, &decoded, operands) &&
           decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX && decoded.raw.evex.aaa &&
           operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           ZydisRegisterGetClass(operands[0].reg.value) == ZYDIS_REGCLASS_MASK;
}
