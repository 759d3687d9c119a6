/* champsim_record.c: choose the registers of an instruction's ChampSim record.
 *
 * ChampSim tells the kind of a branch from its use of the stack pointer, the flags, the instruction
 * pointer and "any other" register. Those follow the kind here; the others are the real ones. */
#include "formats/simulators/champsim_record.h"

#include "model/dataflow/dataflow.h"

#include <glib.h>

/* Up to IP these are Pin's numbers, as in the traces that ChampSim's own tracer makes. */
enum {
    SP = 6,
    FLAGS = 25,
    IP = 26,
    LOADED_TARGET = 27, /* stands in where an indirect branch reads no other register */
    FIRST_VECTOR = 32,
    FIRST_MASK = 64,
    FIRST_X87 = 72,
    FIRST_MMX = 80,
};

/* 0 for registers that carry no dependency, such as segments. */
static uint8_t number_of(ZydisRegister name)
{
    static const uint8_t general[] = {10, 9, 8, 7, SP, 5, 4, 3, 11, 12, 13, 14, 15, 16, 17, 18};
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    name = whole == ZYDIS_REGISTER_NONE ? name : whole;
    uint8_t id = (uint8_t)ZydisRegisterGetId(name);
    switch (ZydisRegisterGetClass(name)) {
    case ZYDIS_REGCLASS_GPR64:
        return general[id];
    case ZYDIS_REGCLASS_FLAGS:
        return FLAGS;
    case ZYDIS_REGCLASS_ZMM:
        return FIRST_VECTOR + id;
    case ZYDIS_REGCLASS_MASK:
        return FIRST_MASK + id;
    case ZYDIS_REGCLASS_X87:
        return FIRST_X87 + id;
    case ZYDIS_REGCLASS_MMX:
        return FIRST_MMX + id;
    default:
        return 0;
    }
}

/* When the slots are full, only the stack pointer pushes another register out. */
static void add(uint8_t *slots, size_t count, uint8_t number)
{
    size_t slot = 0;
    while (slot < count && slots[slot] && slots[slot] != number)
        slot++;
    if (slot < count)
        slots[slot] = slots[slot] ? slots[slot] : number;
    else if (number == SP)
        slots[count - 1] = SP;
}

static void add_register(struct champsim_record *record, ff_instruction_kind kind,
                         ZydisRegister name, ZydisOperandActions actions)
{
    uint8_t number = number_of(name);
    bool would_change_kind = number == SP || (number == FLAGS && kind != FF_INSTRUCTION_BRANCH);
    if (record->is_branch && would_change_kind)
        return;
    /* After a conditional write, the result may still be the old value. */
    if (actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE))
        add(record->read, sizeof record->read, number);
    if (actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
        add(record->written, sizeof record->written, number);
}

/* Processors know that `xor %eax, %eax` and its like need not wait for their operands. */
static bool ignores_its_inputs(const ff_instruction *instruction)
{
    struct dataflow_instruction flow;
    if (!dataflow_decode(instruction, &flow) || flow.memory_count || flow.named_count < 2 ||
        flow.has_literal || flow.operands[0].size < sizeof(uint32_t))
        return false;
    struct dataflow_source source;
    dataflow_source(&flow, flow.operands[0].place, NULL, &source);
    return source.kind == SOURCE_CONSTANT;
}

/* In the place of a mask, k0 means that there is none. */
static bool is_absent_mask(const ZydisDecodedOperand *operand)
{
    return operand->encoding == ZYDIS_OPERAND_ENCODING_MASK &&
           operand->reg.value == ZYDIS_REGISTER_K0;
}

static void add_operands(struct champsim_record *record, const ff_instruction *instruction)
{
    ZydisDisassembledInstruction decoded;
    if (!ZYAN_SUCCESS(ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, instruction->address,
                                            instruction->bytes, instruction->length, &decoded)) ||
        decoded.info.mnemonic == ZYDIS_MNEMONIC_NOP)
        return;
    for (unsigned i = 0; i < decoded.info.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded.operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && !is_absent_mask(operand)) {
            add_register(record, instruction->kind, operand->reg.value, operand->actions);
        } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
            add_register(record, instruction->kind, operand->mem.base, ZYDIS_OPERAND_ACTION_READ);
            add_register(record, instruction->kind, operand->mem.index, ZYDIS_OPERAND_ACTION_READ);
        }
    }
    if (!record->is_branch && ignores_its_inputs(instruction))
        memset(record->read, 0, sizeof record->read);
}

struct champsim_record champsim_record_of(const ff_instruction *instruction)
{
    static const struct {
        uint8_t written[2], read[2];
        uint8_t other; /* read if the operands add nothing */
    } branches[FF_INSTRUCTION_SYSCALL + 1] = {
        [FF_INSTRUCTION_BRANCH] = {{IP}, {IP}, FLAGS},
        [FF_INSTRUCTION_JUMP] = {{IP}, {0}, 0},
        [FF_INSTRUCTION_JUMP_INDIRECT] = {{IP}, {0}, LOADED_TARGET},
        [FF_INSTRUCTION_CALL] = {{IP, SP}, {IP, SP}, 0},
        [FF_INSTRUCTION_CALL_INDIRECT] = {{IP, SP}, {IP, SP}, LOADED_TARGET},
        [FF_INSTRUCTION_RETURN] = {{IP, SP}, {SP}, 0},
    };
    const __auto_type branch = &branches[instruction->kind];
    struct champsim_record record = {
        .ip = instruction->address,
        .is_branch = branch->written[0] == IP,
        .branch_taken = branch->written[0] == IP && instruction->kind != FF_INSTRUCTION_BRANCH,
        .written = {branch->written[0], branch->written[1]},
        .read = {branch->read[0], branch->read[1]},
    };
    add_operands(&record, instruction);
    size_t fixed_reads = (branch->read[0] != 0) + (branch->read[1] != 0);
    if (!record.read[fixed_reads])
        record.read[fixed_reads] = branch->other;
    return record;
}
