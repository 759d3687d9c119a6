/* setup.c: fill a state at random, then pin what must have certain values. */
#include "setup.h"

#include <string.h>
#include <sys/syscall.h>

#include "../unit/random.h"

/* Where operands lie in the page. A displacement adds to that, and keeps it aligned. */
enum { OPERAND_OFFSET = 1024, ALIGNMENT = 64 };

static void disassemble(struct setup *setup)
{
    if (!ZYAN_SUCCESS(ZydisDisassembleATT(ZYDIS_MACHINE_MODE_LONG_64, CODE_ADDRESS, setup->code,
                                          sizeof setup->code, &setup->zydis)))
        g_error("a variant of an instruction does not decode");
}

static const ZydisDecodedOperandMem *named_memory(const struct setup *setup)
{
    for (unsigned i = 0; i < setup->zydis.info.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &setup->zydis.operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN)
            return &operand->mem;
    }
    return NULL;
}

static uint64_t choose_displacement(const struct setup *setup, const ZydisDecodedOperandMem *memory)
{
    const ZydisDecodedInstruction *info = &setup->zydis.info;
    if (memory->base == ZYDIS_REGISTER_RIP || memory->base == ZYDIS_REGISTER_EIP)
        return (uint64_t)PAGE_ADDRESS + OPERAND_OFFSET - CODE_ADDRESS - info->length;
    if (memory->base == ZYDIS_REGISTER_NONE)
        return PAGE_ADDRESS + OPERAND_OFFSET;
    bool is_scaled = info->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX && info->raw.disp.size == 8;
    return is_scaled ? 1 : ALIGNMENT;
}

/* The test itself needs fs, so gs stands in for it. */
static void adapt_code(struct setup *setup, unsigned trial, GRand *random)
{
    enum { FS_PREFIX = 0x64, GS_PREFIX };
    const ZydisDecodedInstructionRaw *raw = &setup->zydis.info.raw;
    for (unsigned i = 0; i < raw->prefix_count; i++)
        if (setup->code[i] == FS_PREFIX)
            setup->code[i] = GS_PREFIX;
    const ZydisDecodedOperandMem *memory = named_memory(setup);
    if (memory) {
        uint64_t displacement = choose_displacement(setup, memory);
        memcpy(setup->code + raw->disp.offset, &displacement, raw->disp.size / 8);
    }
    if (raw->imm[0].is_relative)
        memset(setup->code + raw->imm[0].offset, 0, raw->imm[0].size / 8);
    else if (raw->imm[0].size == 8 && trial)
        setup->code[raw->imm[0].offset] = random_below(random, 8 << random_below(random, 6));
}

static void fill(struct setup *setup, bool has_special_values, GRand *random)
{
    uint64_t seed = random_number(random), shared = random_number(random);
    for (unsigned cell = 0; cell < CELL_COUNT; cell += 8) {
        /* GRand is too slow for so many bytes. This is SplitMix64's first half. */
        uint64_t value = seed += 0x9e3779b97f4a7c15;
        value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
        value ^= value >> 27;
        const uint64_t choices[] = {
            value,  0,      UINT64_MAX,          value >> 58,
            shared, shared, value >> value % 64, value & 0x070f1f00070f001f};
        memcpy(&setup->state.cells[cell], &choices[has_special_values ? value >> 8 & 7 : 0], 8);
    }
    memset(setup->free_bits, 0xff, sizeof setup->free_bits);
    memset(setup->is_address, false, sizeof setup->is_address);
}

/* Sets `size` cells to `value`, but for its `free_bits`. Beyond 8 bytes both go on with zeros. */
static void pin(struct setup *setup, unsigned cell, unsigned size, uint64_t value,
                uint64_t free_bits)
{
    for (unsigned i = cell; i < cell + size; i++, value >>= 8, free_bits >>= 8) {
        setup->free_bits[i] = free_bits;
        setup->state.cells[i] = (setup->state.cells[i] & free_bits) | (value & ~free_bits);
    }
}

static void pin_address(struct setup *setup, unsigned cell, unsigned size, uint64_t value,
                        uint64_t free_bits)
{
    pin(setup, cell, size, value, free_bits);
    memset(&setup->is_address[cell], true, size);
}

/* Exceptions stay masked, and the top of the x87 stack at register 0. */
static void pin_x87_control(struct setup *setup, unsigned cell)
{
    pin(setup, cell, 2, 0x007f, 0x0f00);
}

static void pin_mxcsr(struct setup *setup, unsigned cell)
{
    pin(setup, cell, 4, 0x1f80, 0xe07f);
}

static void pin_control_words(struct setup *setup, unsigned x87_control, unsigned mxcsr)
{
    pin_x87_control(setup, x87_control);
    pin(setup, x87_control + 2, 2, 0, 0x473f);
    pin_mxcsr(setup, mxcsr);
}

static void pin_registers(struct setup *setup, GRand *random)
{
    pin_control_words(setup, PLACE_X87_CONTROL, PLACE_MXCSR);
    for (unsigned flag = 0; PLACE_FLAGS + flag < FIRST_MEMORY_CELL; flag++)
        pin(setup, PLACE_FLAGS + flag, 1, 0, 0xcd5 >> flag & 1);
    pin(setup, PLACE_SEGMENT_BASE, 8, (uint64_t)__builtin_thread_pointer(), 0);
    pin(setup, PLACE_SEGMENT_BASE + 8, 8, GS_BASE, 0);
    /* Most random bytes are no x87 number. */
    for (uint8_t *number = &setup->state.cells[PLACE_X87];
         number < &setup->state.cells[PLACE_X87_CONTROL]; number += 10) {
        uint16_t exponent = 0x3ff8 + random_below(random, 32);
        number[7] |= 0x80;
        memcpy(number + 8, &exponent, sizeof exponent);
    }
    if (machine_has_avx512())
        return;
    for (unsigned i = 0; i < 16; i++)
        pin(setup, PLACE_VECTOR + i * 64 + 32, 32, 0, 0);
    pin(setup, PLACE_VECTOR + 16 * 64, PLACE_SEGMENT_BASE - PLACE_VECTOR - 16 * 64, 0, 0);
}

static void pin_operand(struct setup *setup, const ZydisDecodedOperandMem *memory, uint64_t address,
                        GRand *random)
{
    struct dataflow_span base = dataflow_register(memory->base);
    struct dataflow_span index = dataflow_register(memory->index);
    if (memory->type == ZYDIS_MEMOP_TYPE_VSIB) {
        unsigned size = setup->zydis.info.opcode & 1 ? 8 : 4;
        for (unsigned at = 0; at < index.size; at += size)
            pin_address(setup, index.place + at, size, one_in(random, 2) ? 0 : UINT64_MAX, 0x1f);
    } else if (index.size) {
        pin_address(setup, index.place, index.size, ALIGNMENT, 0);
    }
    if (base.place == index.place)
        address = address / (1 + memory->scale) & -ALIGNMENT;
    if (base.size)
        pin_address(setup, base.place, base.size, address, base.place == index.place ? 0 : 0x80);
}

static uint64_t register_value(const struct setup *setup, ZydisRegister reg)
{
    struct dataflow_span span = dataflow_register(reg);
    uint64_t value = 0;
    if (span.size)
        memcpy(&value, &setup->state.cells[span.place], MIN(span.size, 8));
    return value;
}

/* Also holds its base still. */
static unsigned operand_cell(struct setup *setup, const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return dataflow_register(operand->reg.value).place;
    const ZydisDecodedOperandMem *memory = &operand->mem;
    uint64_t address = register_value(setup, memory->base) + memory->disp.value +
                       register_value(setup, memory->index) * memory->scale +
                       (memory->segment == ZYDIS_REGISTER_GS ? GS_BASE : 0);
    if (memory->base == ZYDIS_REGISTER_RIP)
        address += CODE_ADDRESS + setup->zydis.info.length;
    else if (memory->base != ZYDIS_REGISTER_NONE)
        setup->free_bits[dataflow_register(memory->base).place] = 0;
    return FIRST_MEMORY_CELL + address - PAGE_ADDRESS;
}

static void pin_saved_state(struct setup *setup, unsigned area, bool restores, GRand *random)
{
    uint64_t components = machine_has_avx512() ? 0xe7 : 7;
    pin(setup, dataflow_register(ZYDIS_REGISTER_EAX).place, 4, 0, components);
    pin(setup, dataflow_register(ZYDIS_REGISTER_EDX).place, 4, 0, 0);
    if (!restores)
        return;
    uint64_t present = one_in(random, 2) ? components : components & g_rand_int(random);
    pin_control_words(setup, area, area + 24);
    pin(setup, area + 512, 8, 0, present);
    pin(setup, area + 520, 56, one_in(random, 2) ? 0 : 1ULL << 63 | present, 0);
}

/* What would make it fault, run for long, or take the test's own thread along. */
static void pin_special_inputs(struct setup *setup, const ZydisDecodedOperand *memory,
                               GRand *random)
{
    const ZydisDecodedInstruction *info = &setup->zydis.info;
    const ZydisDecodedOperand *operands = setup->zydis.operands;
    const char *name = ZydisMnemonicGetString(info->mnemonic);
    unsigned rax = dataflow_register(ZYDIS_REGISTER_RAX).place;
    unsigned rcx = dataflow_register(ZYDIS_REGISTER_RCX).place;
    if (info->meta.branch_type && !info->raw.imm[0].is_relative) {
        pin(setup,
            operand_cell(setup, memory && info->mnemonic == ZYDIS_MNEMONIC_RET ? memory : operands),
            8, CODE_ADDRESS + info->length, 0);
    } else if (info->meta.category == ZYDIS_CATEGORY_STRINGOP && info->raw.prefix_count) {
        pin_address(setup, rcx, 8, 0, 7);
        setup->is_address[PLACE_FLAGS + 10] = true;
    } else if (g_str_has_prefix(name, "bt") && memory && !info->raw.imm[0].size) {
        pin_address(setup, operand_cell(setup, &operands[1]), operands[1].size / 8,
                    one_in(random, 2) ? 0 : UINT64_MAX, 0x3ff);
    } else if (strstr(name, "xsave") || strstr(name, "xrstor")) {
        pin_saved_state(setup, operand_cell(setup, operands), strstr(name, "xrstor"), random);
    } else if (strstr(name, "scatter")) {
        memset(&setup->is_address[operand_cell(setup, &operands[1])], true, 8);
    } else if (strstr(name, "ldmxcsr")) {
        pin_mxcsr(setup, operand_cell(setup, operands));
    } else if (info->mnemonic == ZYDIS_MNEMONIC_FLDCW) {
        pin_x87_control(setup, operand_cell(setup, operands));
    } else if (memory && g_str_has_prefix(name, "popf")) {
        pin(setup, operand_cell(setup, memory), 8, 0, 0xcd5);
    } else if (info->mnemonic == ZYDIS_MNEMONIC_XLAT) {
        setup->is_address[rax] = true;
    } else if (info->mnemonic == ZYDIS_MNEMONIC_SYSCALL) {
        pin(setup, rax, 8, SYS_getppid, 0);
    } else if (info->mnemonic == ZYDIS_MNEMONIC_XGETBV || info->mnemonic == ZYDIS_MNEMONIC_RDPKRU) {
        pin(setup, rcx, 8, 0, 0);
    }
}

void setup_make(struct setup *setup, const uint8_t *code, size_t length, unsigned trial,
                GRand *random)
{
    memcpy(setup->code, code, length);
    disassemble(setup);
    adapt_code(setup, trial, random);
    disassemble(setup);
    fill(setup, trial % 2, random);
    pin_registers(setup, random);

    const ZydisDecodedOperand *memory = NULL;
    setup->fills_x87 = false;
    for (unsigned i = 0; i < setup->zydis.info.operand_count; i++) {
        const ZydisDecodedOperand *operand = &setup->zydis.operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            setup->fills_x87 |= operand->reg.value == ZYDIS_REGISTER_ST7;
        } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
                   operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN) {
            pin_operand(setup, &operand->mem, PAGE_ADDRESS + OPERAND_OFFSET + (memory ? 512 : 0),
                        random);
            memory = operand;
        }
    }
    pin_special_inputs(setup, memory, random);
}
