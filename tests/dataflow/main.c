/* check_dataflow: test the table of src/model/dataflow against this processor.
 *
 *     check_dataflow TRIALS --trace FILE...   each form that ran in these traces
 *     check_dataflow TRIALS --code FILE       each instruction in a file of machine code
 *     check_dataflow TRIALS --described       each form of each mnemonic that has a rule, but
 * AVX-512's check_dataflow TRIALS --avx512          those of AVX-512
 *
 * A form is a mnemonic with its encoding, the kinds and sizes of its operands, which of them are
 * the same register, and any immediate that selects. It prints a line for each form that disagrees
 * or cannot run, then the counts. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "machine.h"
#include "model/dataflow/rules.h"
#include "trial.h"

static GHashTable *forms;
static unsigned trial_count, counts[3];
static bool sweeps_avx512;

static void describe_operand(GString *form, const ZydisDisassembledInstruction *zydis,
                             const ZydisDecodedOperand *operand)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    g_string_append_printf(form, " %d:%d:", operand->type, operand->size);
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        ZydisRegister reg = operand->reg.value;
        const ZydisDecodedOperand *same = zydis->operands;
        while (same->type != operand->type || same->reg.value != reg)
            same++;
        g_string_append_printf(form, "%d,%td,%d", ZydisRegisterGetClass(reg),
                               same - zydis->operands,
                               reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH);
    } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        g_string_append_printf(form, "%d,%d,%d,%d", ZydisRegisterGetClass(memory->base),
                               ZydisRegisterGetClass(memory->index), memory->disp.value != 0,
                               memory->segment >= ZYDIS_REGISTER_FS);
    } else if (!operand->imm.is_signed && operand->size == 8) {
        g_string_append_printf(form, "%lu", operand->imm.value.u);
    }
}

static char *form_of(const ZydisDisassembledInstruction *zydis)
{
    const ZydisDecodedInstruction *info = &zydis->info;
    uint64_t prefixes = ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE;
    GString *form = g_string_new(NULL);
    g_string_printf(form, "%d %d %d %d %d %lx", info->mnemonic, info->encoding,
                    info->avx.vector_length, info->avx.mask.mode, info->avx.broadcast.mode,
                    info->attributes & prefixes);
    for (unsigned i = 0; i < info->operand_count; i++)
        describe_operand(form, zydis, &zydis->operands[i]);
    return g_string_free(form, false);
}

static bool disassemble(const uint8_t *code, size_t size, ZydisDisassembledInstruction *zydis)
{
    return ZYAN_SUCCESS(ZydisDisassembleATT(ZYDIS_MACHINE_MODE_LONG_64, 0, code, size, zydis));
}

/* Returns its length. */
static unsigned check(const uint8_t *code, size_t size)
{
    ZydisDisassembledInstruction zydis;
    if (!disassemble(code, size, &zydis))
        g_error("an instruction does not decode");
    if (g_hash_table_add(forms, form_of(&zydis))) {
        enum verdict verdict = try_instruction(code, zydis.info.length, trial_count);
        if (verdict == CANNOT_RUN)
            printf("cannot run: %s\n", zydis.text);
        counts[verdict]++;
    }
    return zydis.info.length;
}

static void check_code(const char *path)
{
    g_autofree char *code = NULL;
    size_t size;
    if (!g_file_get_contents(path, &code, &size, NULL))
        g_error("cannot read %s", path);
    for (size_t at = 0; at < size;)
        at += check((uint8_t *)code + at, size - at);
}

static void check_trace(const char *path)
{
    ff_trace *trace;
    ff_cursor *cursor;
    ff_error error;
    if (ff_trace_open(path, &trace, &error) || ff_cursor_open(trace, 0, &cursor, &error))
        g_error("%s", error.text);
    uint8_t *checked = g_malloc0(ff_trace_block_count(trace));
    const ff_batch *batch;
    ff_status status;
    while ((status = ff_cursor_next(cursor, &batch, &error)) == FF_OK) {
        for (const ff_run *run = batch->runs; run < batch->runs + batch->run_count; run++) {
            for (uint8_t *next = &checked[run->block->id]; *next < run->first + run->count; ++*next)
                check(run->block->instructions[*next].bytes,
                      run->block->instructions[*next].length);
        }
    }
    if (status != FF_END)
        g_error("%s", error.text);
    g_free(checked);
    ff_cursor_close(cursor);
    ff_trace_close(trace);
}

static bool is_avx512(const ZydisDecodedInstruction *decoded)
{
    return decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX ||
           decoded->meta.category == ZYDIS_CATEGORY_KMASK;
}

/* Tries every opcode behind these bytes, with each kind of ModRM byte. Far transfers, interrupts
 * and new segment bases would take the test's own thread along. */
static void check_opcodes(const uint8_t *start, size_t size, bool takes_any_register)
{
    enum { MEMORY_WITH_INDEX = 0x44, REGISTERS = 0xc0, RBX_PLUS_RSI = 0x33 };
    uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH] = {0};
    uint8_t *opcode = mempcpy(code, start, size);
    for (unsigned i = 0; i < 256 * 8 * (takes_any_register ? 9U : 2U); i++) {
        unsigned other = i / (256 * 8);
        opcode[0] = i % 256;
        opcode[1] = (other ? REGISTERS | other % 8 : MEMORY_WITH_INDEX) | i / 256 % 8 << 3;
        opcode[2] = other ? 0xb0 : RBX_PLUS_RSI;
        opcode[4] = 0xb0; /* an immediate, or the register that one names */
        struct dataflow_instruction instruction;
        if (!dataflow_decode(&(ff_instruction){0, code, .length = sizeof code}, &instruction))
            continue;
        const ZydisDecodedInstruction *decoded = &instruction.decoded;
        bool is_opcode = decoded->opcode == *opcode && decoded->raw.prefix_count <= size;
        if (is_opcode && is_avx512(decoded) == sweeps_avx512 &&
            instruction.rule->describe != rule_undescribed &&
            decoded->meta.branch_type != ZYDIS_BRANCH_TYPE_FAR &&
            decoded->mnemonic != ZYDIS_MNEMONIC_INT && decoded->mnemonic != ZYDIS_MNEMONIC_ENTER &&
            !dataflow_writes(&instruction, (struct dataflow_span){PLACE_SEGMENT_BASE, 16}))
            check(code, sizeof code);
    }
}

/* Takes the next field from a number that counts through all their combinations. */
static unsigned take(unsigned *combination, unsigned count)
{
    unsigned field = *combination % count;
    *combination /= count;
    return field;
}

static void check_legacy_forms(void)
{
    static const char *const prefixes[] = {"", "\x66", "\xf3", "\xf2"}, *const widths[] = {"",
                                                                                           "\x48"};
    static const char *const maps[] = {"", "\x0f", "\x0f\x38", "\x0f\x3a"};
    for (unsigned i = 0; i < 4 * 2 * 4; i++) {
        g_autofree char *start = g_strconcat(prefixes[i % 4], widths[i / 4 % 2], maps[i / 8], NULL);
        check_opcodes((uint8_t *)start, strlen(start), true);
    }
}

/* The extra register of VEX and EVEX is number 2, or is unused. */
static uint8_t take_width_register_and_prefix(unsigned *rest)
{
    unsigned width = take(rest, 2), extra = take(rest, 2) ? 0xf : 0xd;
    return width << 7 | extra << 3 | take(rest, 4);
}

static void check_vector_forms(void)
{
    for (unsigned i = 0; i < 16 * 2 * 3; i++) {
        unsigned rest = i;
        uint8_t vex[] = {0xc4, 0xe0, take_width_register_and_prefix(&rest)};
        vex[2] |= take(&rest, 2) << 2;
        vex[1] |= 1 + rest;
        check_opcodes(vex, sizeof vex, false);
    }
    static const uint8_t masks[] = {0x00, 0x03, 0x83}, maps[] = {1, 2, 3, 5, 6};
    for (unsigned i = 0; i < 16 * 3 * 2 * 3 * 5 && sweeps_avx512; i++) {
        unsigned rest = i;
        uint8_t evex[] = {0x62, 0xe0, take_width_register_and_prefix(&rest) | 4, 8};
        evex[3] |= take(&rest, 6) << 4; /* the length, and whether it broadcasts */
        evex[3] |= masks[take(&rest, 3)];
        evex[1] |= maps[rest];
        check_opcodes(evex, sizeof evex, false);
    }
}

int main(int argc, char **argv)
{
    if (argc < 3)
        g_error("usage: check_dataflow TRIALS (--trace FILE... | --code FILE | --described | "
                "--avx512)");
    trial_count = strtoul(argv[1], NULL, 10);
    forms = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    machine_start();
    sweeps_avx512 = strcmp(argv[2], "--avx512") == 0;
    if (sweeps_avx512 || strcmp(argv[2], "--described") == 0) {
        check_legacy_forms();
        check_vector_forms();
    }
    for (int i = 3; i < argc; i++)
        (strcmp(argv[2], "--code") == 0 ? check_code : check_trace)(argv[i]);
    printf("%u agree, %u disagree, %u cannot run\n", counts[AGREES], counts[DISAGREES],
           counts[CANNOT_RUN]);
    return counts[DISAGREES] != 0;
}
