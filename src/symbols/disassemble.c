/* disassemble.c: instructions as text, by Zydis. */
#include "symbols/disassemble.h"

#include <Zydis/Zydis.h>
#include <glib.h>

static ZydisDecoder decoder;
static ZydisFormatter formatter;

static void set_up(void)
{
    static const struct {
        ZydisFormatterProperty property;
        ZyanUPointer value;
    } like_objdump[] = {
        {ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE},
        {ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE},
        {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED},
    };
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
    for (size_t i = 0; i < G_N_ELEMENTS(like_objdump); i++)
        ZydisFormatterSetProperty(&formatter, like_objdump[i].property, like_objdump[i].value);
}

static bool decode(const ff_instruction *instruction, ZydisDecodedInstruction *decoded,
                   ZydisDecodedOperand *operands)
{
    static gsize ready;
    if (g_once_init_enter(&ready)) {
        set_up();
        g_once_init_leave(&ready, 1);
    }
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, instruction->bytes, instruction->length,
                                               decoded, operands));
}

void disassemble(const ff_instruction *instruction, char text[DISASSEMBLY_SIZE])
{
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!decode(instruction, &decoded, operands) ||
        !ZYAN_SUCCESS(ZydisFormatterFormatInstruction(
            &formatter, &decoded, operands, decoded.operand_count_visible, text, DISASSEMBLY_SIZE,
            instruction->address, NULL)))
        g_strlcpy(text, "(bad)", DISASSEMBLY_SIZE);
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
