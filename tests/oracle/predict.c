/* predict.c: work out an instruction's accesses from the registers it is about to run with.
 *
 * Zydis names the memory operands. What it leaves to its user (stack adjustment, bit offsets,
 * lanes) follows the processor manual and the rules in programs/README.md. */
#include "oracle.h"

#include <cpuid.h>
#include <err.h>

#define MODE ZYDIS_MACHINE_MODE_LONG_64

struct step {
    const struct twin *twin;
    const ZydisDecodedInstruction *instruction;
    const ZydisDecodedOperand *operands;
    GArray *accesses;
};

static void free_values(void *element)
{
    struct access *access = element;
    g_free(access->loaded);
    g_free(access->stored);
}

GArray *accesses_new(void)
{
    GArray *accesses = g_array_new(false, true, sizeof(struct access));
    g_array_set_clear_func(accesses, free_values);
    return accesses;
}

bool is_xsave_family(const struct decoded *code)
{
    const char *name = ZydisMnemonicGetString(code->instruction.mnemonic);
    return g_str_has_prefix(name, "xsave") || g_str_has_prefix(name, "xrstor");
}

bool is_repeated(const struct decoded *code)
{
    return code->instruction.attributes &
           (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
}

static void add(const struct step *step, uint64_t address, uint32_t size, ff_access_kind kind)
{
    struct access access = {.address = address, .size = size, .kind = kind};
    g_array_append_val(step->accesses, access);
}

static uint64_t low_bits(uint64_t value, unsigned bits)
{
    return bits == 64 ? value : value & ((1ull << bits) - 1);
}

static int64_t sign_extend(uint64_t value, unsigned bits)
{
    return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

static uint64_t value_of(const struct step *step, ZydisRegister reg)
{
    if (reg == ZYDIS_REGISTER_NONE)
        return 0;
    if (reg == ZYDIS_REGISTER_RIP || reg == ZYDIS_REGISTER_EIP)
        return step->twin->registers.rip + step->instruction->length;
    return twin_general(step->twin,
                        ZydisRegisterGetId(ZydisRegisterGetLargestEnclosing(MODE, reg)));
}

/* `offset` is added before the address is cut to its width and the segment base is added. */
static uint64_t address_of(const struct step *step, const ZydisDecodedOperand *operand,
                           uint64_t offset)
{
    uint64_t address = value_of(step, operand->mem.base) + operand->mem.disp.value + offset;
    if (operand->mem.type != ZYDIS_MEMOP_TYPE_VSIB)
        address += value_of(step, operand->mem.index) * operand->mem.scale;
    address = low_bits(address, step->instruction->address_width);
    if (operand->mem.segment == ZYDIS_REGISTER_FS)
        address += step->twin->registers.fs_base;
    if (operand->mem.segment == ZYDIS_REGISTER_GS)
        address += step->twin->registers.gs_base;
    return address;
}

static ff_access_kind kind_of(const ZydisDecodedOperand *operand)
{
    if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
        return FF_LOAD;
    return operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ ? FF_MODIFY : FF_STORE;
}

static const ZydisDecodedOperand *memory_operand(const struct step *step)
{
    const ZydisDecodedOperand *operand = step->operands;
    while (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
        operand++;
    return operand;
}

static unsigned size_of(ZydisRegister reg)
{
    return ZydisRegisterGetWidth(MODE, reg) / 8;
}

static bool is_evex(const struct step *step)
{
    return step->instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX;
}

/* Before AVX-512, a lane is active if the top bit of its element of the mask register is set. */
static uint64_t active_lanes(const struct step *step, unsigned mask_operand, unsigned lane_size,
                             unsigned *lanes)
{
    if (is_evex(step)) {
        *lanes = step->instruction->avx.vector_length / 8 / lane_size;
        return twin_mask(step->twin, step->instruction->raw.evex.aaa);
    }
    ZydisRegister mask = step->operands[mask_operand].reg.value;
    uint8_t bytes[32];
    uint64_t active = 0;
    twin_vector(step->twin, ZydisRegisterGetId(mask), size_of(mask), bytes);
    *lanes = size_of(mask) / lane_size;
    for (unsigned lane = 0; lane < *lanes; lane++)
        active |= (uint64_t)(bytes[(lane + 1) * lane_size - 1] >> 7) << lane;
    return active;
}

static void add_lanes(const struct step *step, unsigned mask_operand, unsigned lane_size,
                      unsigned index_size)
{
    const ZydisDecodedOperand *memory = memory_operand(step);
    unsigned lanes;
    uint64_t active = active_lanes(step, mask_operand, lane_size, &lanes);
    uint8_t indices[64];
    if (index_size) {
        ZydisRegister index = memory->mem.index;
        twin_vector(step->twin, ZydisRegisterGetId(index), size_of(index), indices);
        lanes = MIN(lanes, size_of(index) / index_size);
    }
    for (unsigned lane = 0; lane < lanes; lane++) {
        if (!(active >> lane & 1))
            continue;
        uint64_t offset = lane * lane_size;
        if (index_size) {
            memcpy(&offset, indices + lane * index_size, index_size);
            offset = sign_extend(offset, index_size * 8) * memory->mem.scale;
        }
        add(step, address_of(step, memory, offset), lane_size,
            kind_of(memory) == FF_LOAD ? FF_LOAD : FF_STORE);
    }
}

static bool has_memory_operand(const struct step *step)
{
    for (unsigned i = 0; i < step->instruction->operand_count; i++)
        if (step->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            return true;
    return false;
}

static bool predict_lanes(const struct step *step)
{
    static const struct {
        ZydisMnemonic mnemonic;
        unsigned mask_operand; /* 0 if only AVX-512 can mask it */
        unsigned lane_size, index_size;
    } forms[] = {
        {ZYDIS_MNEMONIC_MASKMOVDQU, 1, 1, 0},  {ZYDIS_MNEMONIC_VMASKMOVDQU, 1, 1, 0},
        {ZYDIS_MNEMONIC_VMASKMOVPS, 1, 4, 0},  {ZYDIS_MNEMONIC_VMASKMOVPD, 1, 8, 0},
        {ZYDIS_MNEMONIC_VPMASKMOVD, 1, 4, 0},  {ZYDIS_MNEMONIC_VPMASKMOVQ, 1, 8, 0},
        {ZYDIS_MNEMONIC_VPGATHERDD, 2, 4, 4},  {ZYDIS_MNEMONIC_VGATHERDPS, 2, 4, 4},
        {ZYDIS_MNEMONIC_VPGATHERDQ, 2, 8, 4},  {ZYDIS_MNEMONIC_VGATHERDPD, 2, 8, 4},
        {ZYDIS_MNEMONIC_VPGATHERQD, 2, 4, 8},  {ZYDIS_MNEMONIC_VGATHERQPS, 2, 4, 8},
        {ZYDIS_MNEMONIC_VPGATHERQQ, 2, 8, 8},  {ZYDIS_MNEMONIC_VGATHERQPD, 2, 8, 8},
        {ZYDIS_MNEMONIC_VPSCATTERDD, 0, 4, 4}, {ZYDIS_MNEMONIC_VPSCATTERDQ, 0, 8, 4},
        {ZYDIS_MNEMONIC_VPSCATTERQD, 0, 4, 8}, {ZYDIS_MNEMONIC_VPSCATTERQQ, 0, 8, 8},
        {ZYDIS_MNEMONIC_VMOVDQU8, 0, 1, 0},    {ZYDIS_MNEMONIC_VMOVDQU16, 0, 2, 0},
        {ZYDIS_MNEMONIC_VMOVDQU32, 0, 4, 0},   {ZYDIS_MNEMONIC_VMOVDQU64, 0, 8, 0},
        {ZYDIS_MNEMONIC_VPCMPB, 0, 1, 0},      {ZYDIS_MNEMONIC_VPCMPUB, 0, 1, 0},
        {ZYDIS_MNEMONIC_VPCMPEQB, 0, 1, 0},    {ZYDIS_MNEMONIC_VPMINUB, 0, 1, 0},
        {ZYDIS_MNEMONIC_VPCMPD, 0, 4, 0},      {ZYDIS_MNEMONIC_VPCMPEQD, 0, 4, 0},
    };
    if (is_evex(step) && (!step->instruction->raw.evex.aaa || !has_memory_operand(step)))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        if (forms[i].mnemonic == step->instruction->mnemonic &&
            (forms[i].mask_operand || is_evex(step))) {
            add_lanes(step, forms[i].mask_operand, forms[i].lane_size, forms[i].index_size);
            return true;
        }
    }
    if (is_evex(step))
        errx(2, "the oracle has no rule for a masked %s",
             ZydisMnemonicGetString(step->instruction->mnemonic));
    return false;
}

/* The least that holds the components which edx:eax asks for, in the compact form. */
static uint32_t least_xsave_size(const struct step *step)
{
    unsigned enabled, size, unused;
    __cpuid_count(0xd, 0, enabled, unused, unused, unused);
    uint32_t total = 576;
    for (unsigned component = 2; component < 32; component++) {
        if ((step->twin->registers.rax & enabled) >> component & 1) {
            __cpuid_count(0xd, component, size, unused, unused, unused);
            total += size;
        }
    }
    return total;
}

static uint64_t implied_offset(const struct step *step, const ZydisDecodedOperand *operand)
{
    unsigned width = step->instruction->operand_width;
    switch (step->instruction->mnemonic) {
    case ZYDIS_MNEMONIC_XLAT:
        return operand->mem.index ? 0 : low_bits(step->twin->registers.rax, 8);
    case ZYDIS_MNEMONIC_POP:
        return ZydisRegisterGetLargestEnclosing(MODE, operand->mem.base) == ZYDIS_REGISTER_RSP
                   ? width / 8
                   : 0;
    case ZYDIS_MNEMONIC_BT:
    case ZYDIS_MNEMONIC_BTC:
    case ZYDIS_MNEMONIC_BTR:
    case ZYDIS_MNEMONIC_BTS:
        if (step->operands[1].type != ZYDIS_OPERAND_TYPE_REGISTER)
            return 0;
        return (sign_extend(value_of(step, step->operands[1].reg.value), width) & -(int64_t)width) /
               8;
    default:
        return 0;
    }
}

static void predict_operand(const struct step *step, const ZydisDecodedOperand *operand)
{
    uint32_t size = operand->size / 8;
    ff_access_kind kind = kind_of(operand);
    bool on_stack = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
                    operand->mem.segment == ZYDIS_REGISTER_SS;
    if (on_stack) /* neither an address-size nor a segment prefix applies */
        add(step, value_of(step, operand->mem.base) - (kind == FF_STORE ? size : 0), size, kind);
    else
        add(step, address_of(step, operand, implied_offset(step, operand)), size, kind);
}

/* What an instruction loads comes before what it stores. */
static void predict_operands(const struct step *step)
{
    for (int writes = 0; writes <= 1; writes++) {
        for (unsigned i = 0; i < step->instruction->operand_count; i++) {
            const ZydisDecodedOperand *operand = &step->operands[i];
            if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
                operand->mem.type == ZYDIS_MEMOP_TYPE_MEM &&
                (kind_of(operand) != FF_LOAD) == writes)
                predict_operand(step, operand);
        }
    }
}

static void predict_enter(const struct step *step)
{
    unsigned size = step->instruction->operand_width / 8;
    unsigned level = step->operands[1].imm.value.u % 32;
    uint64_t stack = step->twin->registers.rsp, frame = step->twin->registers.rbp;
    add(step, stack -= size, size, FF_STORE);
    for (unsigned i = 1; i < level; i++) {
        add(step, frame -= size, size, FF_LOAD);
        add(step, stack -= size, size, FF_STORE);
    }
    if (level)
        add(step, stack - size, size, FF_STORE);
}

static bool touches_no_memory(const struct decoded *code, const struct twin *twin)
{
    const ZydisDecodedInstruction *instruction = &code->instruction;
    if (is_repeated(code))
        return low_bits(twin->registers.rcx, instruction->address_width) == 0;
    return instruction->mnemonic == ZYDIS_MNEMONIC_NOP ||
           g_str_has_prefix(ZydisMnemonicGetString(instruction->mnemonic), "prefetch");
}

void predict_accesses(const struct twin *twin, const struct decoded *code, GArray *accesses)
{
    const struct step step = {twin, &code->instruction, code->operands, accesses};
    if (touches_no_memory(code, twin) || predict_lanes(&step))
        return;
    if (is_xsave_family(code))
        add(&step, address_of(&step, code->operands, 0), least_xsave_size(&step),
            kind_of(code->operands) == FF_LOAD ? FF_LOAD : FF_STORE);
    else if (code->instruction.mnemonic == ZYDIS_MNEMONIC_ENTER)
        predict_enter(&step);
    else
        predict_operands(&step);
}
