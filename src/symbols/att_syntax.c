/* att_syntax.c: prefixes and operands in AT&T syntax. */
#include "symbols/att_syntax.h"

#include <inttypes.h>

#define IS(name) ZYDIS_MNEMONIC_##name

struct line {
    const struct decoded *decoded;
    const ZydisDecodedInstruction *instruction;
    uint64_t address;
    GString *text;
    unsigned operand_count; /* written so far */
};

static bool is_string_operation(const ZydisDecodedInstruction *instruction)
{
    return instruction->meta.category == ZYDIS_CATEGORY_STRINGOP ||
           instruction->meta.category == ZYDIS_CATEGORY_IOSTRINGOP;
}

/* ---- Prefixes ---- */

static bool has_memory_operand(const struct line *line)
{
    unsigned count =
        is_string_operation(line->instruction) ? 2 : line->instruction->operand_count_visible;
    for (unsigned i = 0; i < count; i++)
        if (line->decoded->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            return true;
    return false;
}

/* NULL if the name or the operands show it. */
static const char *prefix_name(const struct line *line, unsigned index)
{
    static const char *const rex_names[] = {
        "rex",   "rex.B",  "rex.X",  "rex.XB",  "rex.R",  "rex.RB",  "rex.RX",  "rex.RXB",
        "rex.W", "rex.WB", "rex.WX", "rex.WXB", "rex.WR", "rex.WRB", "rex.WRX", "rex.WRXB"};
    const ZydisDecodedInstruction *instruction = line->instruction;
    ZydisInstructionAttributes has = instruction->attributes;
    uint8_t value = instruction->raw.prefixes[index].value;
    bool is_ignored = instruction->raw.prefixes[index].type == ZYDIS_PREFIX_TYPE_IGNORED;
    bool is_branch = instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_NEAR ||
                     instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_SHORT;
    if (instruction->raw.prefixes[index].type == ZYDIS_PREFIX_TYPE_MANDATORY &&
        !(is_string_operation(instruction) && value != 0x66))
        return NULL;
    switch (value) {
    case 0xf0:
        return "lock";
    case 0xf2:
        return has & ZYDIS_ATTRIB_HAS_XACQUIRE ? "xacquire"
               : has & ZYDIS_ATTRIB_HAS_BND    ? "bnd"
                                               : "repnz";
    case 0xf3:
        return has & ZYDIS_ATTRIB_HAS_XRELEASE ? "xrelease"
               : has & ZYDIS_ATTRIB_HAS_REP    ? "rep"
                                               : "repz";
    case 0x66:
        return is_ignored || is_branch || instruction->operand_width != 16 ? "data16" : NULL;
    case 0x67:
        return has_memory_operand(line) || instruction->mnemonic == IS(JECXZ) ? NULL : "addr32";
    case 0x26:
        return "es";
    case 0x2e:
        return has & ZYDIS_ATTRIB_HAS_BRANCH_NOT_TAKEN ? NULL : "cs";
    case 0x36:
        return "ss";
    case 0x3e:
        return has & ZYDIS_ATTRIB_HAS_BRANCH_TAKEN ? NULL
               : has & ZYDIS_ATTRIB_HAS_NOTRACK    ? "notrack"
                                                   : "ds";
    case 0x64:
    case 0x65:
        return has_memory_operand(line) && !is_ignored ? NULL : value == 0x64 ? "fs" : "gs";
    default:
        return is_ignored || (is_branch && instruction->raw.rex.W) ? rex_names[value & 15] : NULL;
    }
}

/* ---- Operands ---- */

static void begin_operand(struct line *line)
{
    g_string_append(line->text, line->operand_count++ ? ", " : " ");
}

static void append_register(struct line *line, ZydisRegister name)
{
    g_string_append_printf(line->text, "%%%s", ZydisRegisterGetString(name));
}

static void append_memory(struct line *line, const ZydisDecodedOperandMem *memory)
{
    const ZydisDecodedInstruction *instruction = line->instruction;
    GString *text = line->text;
    int64_t displacement = memory->disp.value;
    if (memory->segment == ZYDIS_REGISTER_FS || memory->segment == ZYDIS_REGISTER_GS ||
        is_string_operation(instruction) || instruction->mnemonic == IS(XLAT)) {
        append_register(line, memory->segment);
        g_string_append_c(text, ':');
    }
    if (!memory->base && !memory->index) {
        uint64_t mask = instruction->address_width == 32 ? UINT32_MAX : UINT64_MAX;
        g_string_append_printf(text, "0x%" PRIx64, (uint64_t)displacement & mask);
        return;
    }
    if (instruction->raw.disp.size)
        g_string_append_printf(text, "%s0x%" PRIx64, displacement < 0 ? "-" : "",
                               displacement < 0 ? -(uint64_t)displacement : (uint64_t)displacement);
    g_string_append_c(text, '(');
    if (memory->base)
        append_register(line, memory->base);
    if (memory->index && instruction->mnemonic != IS(XLAT)) {
        g_string_append_c(text, ',');
        append_register(line, memory->index);
        g_string_append_printf(text, ",%u", memory->scale);
    }
    g_string_append_c(text, ')');
}

static void append_broadcast(struct line *line)
{
    static const uint8_t copies[ZYDIS_BROADCAST_MODE_MAX_VALUE + 1] = {
        [ZYDIS_BROADCAST_MODE_1_TO_2] = 2,   [ZYDIS_BROADCAST_MODE_1_TO_4] = 4,
        [ZYDIS_BROADCAST_MODE_1_TO_8] = 8,   [ZYDIS_BROADCAST_MODE_1_TO_16] = 16,
        [ZYDIS_BROADCAST_MODE_1_TO_32] = 32, [ZYDIS_BROADCAST_MODE_1_TO_64] = 64};
    const ZydisDecodedInstructionAvx *avx = &line->instruction->avx;
    if (!avx->broadcast.is_static && copies[avx->broadcast.mode])
        g_string_append_printf(line->text, "{1to%u}", copies[avx->broadcast.mode]);
}

static void append_immediate(struct line *line, const ZydisDecodedOperand *operand)
{
    uint64_t value = operand->imm.value.u;
    unsigned bits = operand->imm.is_signed ? line->instruction->operand_width : operand->size;
    if (operand->imm.is_relative)
        ZydisCalcAbsoluteAddress(line->instruction, operand, line->address, &value);
    else if (bits < 64)
        value &= (1ULL << bits) - 1;
    g_string_append_printf(line->text, "%s0x%" PRIx64, operand->imm.is_relative ? "" : "$", value);
}

static void append_operand(struct line *line, const ZydisDecodedOperand *operand)
{
    const ZydisDecodedInstruction *instruction = line->instruction;
    bool is_indirect = (instruction->mnemonic == IS(CALL) || instruction->mnemonic == IS(JMP)) &&
                       operand->type != ZYDIS_OPERAND_TYPE_IMMEDIATE;
    bool is_port = instruction->meta.category == ZYDIS_CATEGORY_IO ||
                   instruction->meta.category == ZYDIS_CATEGORY_IOSTRINGOP;
    ZydisRegister name = operand->reg.value;
    begin_operand(line);
    g_string_append(line->text, is_indirect ? "*" : "");
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        append_immediate(line, operand);
    } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        append_memory(line, &operand->mem);
        append_broadcast(line);
    } else if (ZydisRegisterGetClass(name) != ZYDIS_REGCLASS_X87) {
        g_string_append_printf(line->text, is_port && name == ZYDIS_REGISTER_DX ? "(%%%s)" : "%%%s",
                               ZydisRegisterGetString(name));
    } else if (operand->encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM) {
        g_string_append_printf(line->text, "%%st(%d)", ZydisRegisterGetId(name));
    } else {
        g_string_append(line->text, "%st");
    }
}

static void append_rounding(struct line *line)
{
    static const char *const modes[] = {"", "rn-", "rd-", "ru-", "rz-"};
    const ZydisDecodedInstructionAvx *avx = &line->instruction->avx;
    if (avx->has_sae || avx->rounding.mode) {
        begin_operand(line);
        g_string_append_printf(line->text, "{%ssae}", modes[avx->rounding.mode]);
    }
}

/* Of st and st(i), these name only the second. */
static bool implies_stack_top(ZydisMnemonic mnemonic)
{
    static const ZydisMnemonic list[] = {IS(FLD),  IS(FST),   IS(FSTP),  IS(FXCH),
                                         IS(FCOM), IS(FCOMP), IS(FUCOM), IS(FUCOMP)};
    for (size_t i = 0; i < G_N_ELEMENTS(list); i++)
        if (list[i] == mnemonic)
            return true;
    return false;
}

static bool is_shown(const struct line *line, unsigned index)
{
    const ZydisDecodedInstruction *instruction = line->instruction;
    const ZydisDecodedOperand *operand = &line->decoded->operands[index];
    bool is_register = operand->type == ZYDIS_OPERAND_TYPE_REGISTER;
    if (is_string_operation(instruction))
        return index < 2;
    if (instruction->mnemonic == IS(XLAT))
        return index == 0;
    if (is_register && operand->reg.value == ZYDIS_REGISTER_XMM0 && index == 2 &&
        instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY)
        return instruction->operand_count_visible == 2; /* the selector of a blend */
    if (index >= instruction->operand_count_visible ||
        operand->encoding == ZYDIS_OPERAND_ENCODING_MASK)
        return false;
    if (instruction->mnemonic == IS(NOP))
        return index == 0;
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return instruction->raw.imm[0].size > 0; /* not the 1 of a shift by one */
    if (is_register && operand->reg.value == ZYDIS_REGISTER_ST0 &&
        operand->encoding != ZYDIS_OPERAND_ENCODING_MODRM_RM)
        return instruction->raw.modrm.mod == 3 && !implies_stack_top(instruction->mnemonic);
    return true;
}

static void append_operands(struct line *line, bool has_named_immediate)
{
    const ZydisDecodedInstruction *instruction = line->instruction;
    bool rounding_due = true;
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        unsigned index =
            instruction->mnemonic == IS(ENTER) ? i : instruction->operand_count - 1 - i;
        const ZydisDecodedOperand *operand = &line->decoded->operands[index];
        bool is_immediate = operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
        if (!is_shown(line, index) || (is_immediate && has_named_immediate))
            continue;
        if (rounding_due && operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            ZydisRegisterGetWidth(instruction->machine_mode, operand->reg.value) >= 128) {
            append_rounding(line);
            rounding_due = false;
        }
        append_operand(line, operand);
    }
    if (instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX && instruction->raw.evex.aaa)
        g_string_append_printf(line->text, "{%%k%u}%s", instruction->raw.evex.aaa,
                               instruction->raw.evex.z ? "{z}" : "");
}

void att_format(const struct decoded *decoded, uint64_t address, GString *text)
{
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    struct line line = {decoded, instruction, address, text, 0};
    for (unsigned i = 0; i < instruction->raw.prefix_count; i++) {
        const char *prefix = prefix_name(&line, i);
        if (prefix)
            g_string_append_printf(text, "%s ", prefix);
    }
    if (instruction->mnemonic == IS(NOP) && instruction->opcode == 0x90 &&
        instruction->operand_width == 16) {
        g_string_append(text, "xchg %ax, %ax");
        return;
    }
    bool has_named_immediate = att_mnemonic(decoded, text);
    if (instruction->attributes &
        (ZYDIS_ATTRIB_HAS_BRANCH_TAKEN | ZYDIS_ATTRIB_HAS_BRANCH_NOT_TAKEN))
        g_string_append(text,
                        instruction->attributes & ZYDIS_ATTRIB_HAS_BRANCH_TAKEN ? ",pt" : ",pn");
    append_operands(&line, has_named_immediate);
}
