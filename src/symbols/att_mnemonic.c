/* att_mnemonic.c: the names and size suffixes of AT&T syntax, as objdump prints them. */
#include "symbols/att_mnemonic.h"

#include <string.h>

#define IS(name) ZYDIS_MNEMONIC_##name
#define CONDITION(intel, att)                                                                      \
    [IS(J##intel)] = ("j" att), [IS(SET##intel)] = ("set" att), [IS(CMOV##intel)] = ("cmov" att)

static const char *const other_names[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
    CONDITION(Z, "e"),      CONDITION(NZ, "ne"),  CONDITION(NB, "ae"),    CONDITION(NBE, "a"),
    CONDITION(NL, "ge"),    CONDITION(NLE, "g"),  [IS(CBW)] = "cbtw",     [IS(CWDE)] = "cwtl",
    [IS(CDQE)] = "cltq",    [IS(CWD)] = "cwtd",   [IS(CDQ)] = "cltd",     [IS(CQO)] = "cqto",
    [IS(PUSHF)] = "pushfw", [IS(POPF)] = "popfw", [IS(PUSHFQ)] = "pushf", [IS(POPFQ)] = "popf",
    [IS(IRET)] = "iretw",   [IS(IRETD)] = "iret",
};

static char size_letter(unsigned bits)
{
    return bits == 8 ? 'b' : bits == 16 ? 'w' : bits == 32 ? 'l' : 'q';
}

static const ZydisDecodedOperand *operand_of_type(const struct decoded *decoded,
                                                  ZydisOperandType type)
{
    for (unsigned i = 0; i < decoded->instruction.operand_count_visible; i++)
        if (decoded->operands[i].type == type)
            return &decoded->operands[i];
    return NULL;
}

/* ---- Immediates that become part of the name ---- */

static const char *predicate_of(const ZydisDecodedInstruction *instruction, const char *name,
                                size_t *place)
{
    static const char *const of_reals[] = {
        "eq",    "lt",     "le",     "unord",    "neq",    "nlt",    "nle",    "ord",
        "eq_uq", "nge",    "ngt",    "false",    "neq_oq", "ge",     "gt",     "true",
        "eq_os", "lt_oq",  "le_oq",  "unord_s",  "neq_us", "nlt_uq", "nle_uq", "ord_s",
        "eq_us", "nge_uq", "ngt_uq", "false_os", "neq_os", "ge_oq",  "gt_oq",  "true_us"};
    static const char *const of_integers[] = {"eq", "lt", "le", NULL, "neq", "nlt", "nle"};
    static const char *const of_halves[] = {"lqlq", "hqlq", [0x10] = "lqhq", "hqhq"};
    static const struct {
        const char *start;
        size_t most_letters; /* after it */
        const char *const *words;
        size_t count;
    } families[] = {
        {"cmp", 2, of_reals, 8},
        {"vcmp", 2, of_reals, G_N_ELEMENTS(of_reals)},
        {"vpcmp", 2, of_integers, G_N_ELEMENTS(of_integers)},
        {"pclmul", 3, of_halves, G_N_ELEMENTS(of_halves)},
        {"vpclmul", 3, of_halves, G_N_ELEMENTS(of_halves)},
    };
    uint64_t code = instruction->raw.imm[0].value.u;
    if (!instruction->raw.imm[0].size || instruction->mnemonic == IS(CMP))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        *place = strlen(families[i].start);
        if (g_str_has_prefix(name, families[i].start) &&
            strlen(name) <= *place + families[i].most_letters)
            return code < families[i].count ? families[i].words[code] : NULL;
    }
    return NULL;
}

/* ---- Suffixes, for when no register shows the size ---- */

static const char *x87_suffix(const char *name, unsigned bits)
{
    if (g_str_has_prefix(name, "fi"))
        return bits == 16 ? "s" : bits == 32 ? "l" : "ll";
    if (g_str_has_prefix(name, "fb"))
        return "";
    return bits == 32 ? "s" : bits == 64 ? "l" : bits == 80 ? "t" : "";
}

/* A conversion that narrows gives the same register for two or three sizes of source. */
static bool hides_vector_size(const struct decoded *decoded, const char *name,
                              const ZydisDecodedOperand *memory)
{
    const ZydisDecodedOperand *result = &decoded->operands[0];
    if (decoded->instruction.avx.broadcast.mode != ZYDIS_BROADCAST_MODE_INVALID)
        return false;
    if (g_str_has_prefix(name, "vfpclassp"))
        return true;
    return g_str_has_prefix(name, "vcvt") && result != memory && memory->size >= 128 &&
           ZydisRegisterGetClass(result->reg.value) == ZYDIS_REGCLASS_XMM &&
           result->element_size < memory->element_size;
}

static bool hides_integer_size(const struct decoded *decoded, const char *name)
{
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    bool has_register = operand_of_type(decoded, ZYDIS_OPERAND_TYPE_REGISTER);
    switch (instruction->meta.category) {
    case ZYDIS_CATEGORY_SHIFT:
    case ZYDIS_CATEGORY_ROTATE:
        return instruction->operand_count_visible <= 2;
    case ZYDIS_CATEGORY_BINARY:
    case ZYDIS_CATEGORY_LOGICAL:
    case ZYDIS_CATEGORY_DATAXFER:
        return !has_register;
    case ZYDIS_CATEGORY_BITBYTE:
        return !has_register && g_str_has_prefix(name, "bt");
    case ZYDIS_CATEGORY_CONVERT:
        return strstr(name, "si2") != NULL;
    default:
        return instruction->mnemonic == IS(NOP) || instruction->mnemonic == IS(CRC32) ||
               instruction->mnemonic == IS(PTWRITE);
    }
}

static void append_suffix(const struct decoded *decoded, const char *name, GString *text)
{
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    const ZydisDecodedOperand *memory = operand_of_type(decoded, ZYDIS_OPERAND_TYPE_MEMORY);
    bool uses_stack = instruction->mnemonic == IS(PUSH) || instruction->mnemonic == IS(POP);
    if (uses_stack && instruction->operand_width == 16 &&
        !operand_of_type(decoded, ZYDIS_OPERAND_TYPE_REGISTER))
        g_string_append_c(text, 'w');
    else if (!memory)
        return;
    else if (instruction->meta.category == ZYDIS_CATEGORY_X87_ALU)
        g_string_append(text, x87_suffix(name, memory->size));
    else if (hides_vector_size(decoded, name, memory))
        g_string_append_c(text, memory->size == 128 ? 'x' : memory->size == 256 ? 'y' : 'z');
    else if (hides_integer_size(decoded, name))
        g_string_append_c(text, size_letter(memory->size));
}

/* ---- Whole names ---- */

/* When the result goes to st(i), the Unix assemblers swap the plain and the reversed forms. */
static bool append_swapped_x87(const ZydisDecodedInstruction *instruction, GString *text)
{
    static const char *const names[] = {"fsub", "fsubr", "fdiv", "fdivr"};
    if (instruction->meta.category != ZYDIS_CATEGORY_X87_ALU || instruction->raw.modrm.mod != 3 ||
        instruction->raw.modrm.reg < 4 || (instruction->opcode | 2) != 0xde)
        return false;
    g_string_append(text, names[instruction->raw.modrm.reg - 4]);
    g_string_append(text, instruction->opcode == 0xde ? "p" : "");
    return true;
}

static bool append_special(const struct decoded *decoded, const char *name, GString *text)
{
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    ZydisMnemonic mnemonic = instruction->mnemonic;
    unsigned to = decoded->operands[0].size, from = decoded->operands[1].size;
    if (mnemonic == IS(MOVZX) || mnemonic == IS(MOVSX) || (mnemonic == IS(MOVSXD) && to == 64)) {
        g_string_append_printf(text, "%.4s%c%c", name, size_letter(from), size_letter(to));
    } else if (mnemonic == IS(MOV) &&
               (instruction->raw.imm[0].size == 64 || instruction->raw.disp.size == 64)) {
        g_string_append(text, "movabs");
    } else if (instruction->meta.category == ZYDIS_CATEGORY_STRINGOP ||
               instruction->meta.category == ZYDIS_CATEGORY_IOSTRINGOP) {
        g_string_append_len(text, name, (gssize)strlen(name) - 1);
        if (!g_str_has_prefix(name, "s") && !g_str_has_prefix(name, "lods"))
            g_string_append_c(text, size_letter(MIN(to, from) == 16 ? instruction->operand_width
                                                                    : MIN(to, from)));
    } else if (instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR) {
        g_string_append_printf(text, "l%s%s", name,
                               instruction->raw.rex.W && mnemonic == IS(RET) ? "q" : "");
    } else {
        return append_swapped_x87(instruction, text);
    }
    return true;
}

bool att_mnemonic(const struct decoded *decoded, GString *text)
{
    ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
    const char *name =
        other_names[mnemonic] ? other_names[mnemonic] : ZydisMnemonicGetString(mnemonic);
    size_t place;
    const char *predicate = predicate_of(&decoded->instruction, name, &place);
    if (predicate) {
        const char *rest = strcmp(name + place, "qdq") == 0 ? "dq" : name + place;
        g_string_append_printf(text, "%.*s%s%s", (int)place, name, predicate, rest);
    } else if (!append_special(decoded, name, text)) {
        g_string_append(text, name);
        append_suffix(decoded, name, text);
    }
    return predicate != NULL;
}
