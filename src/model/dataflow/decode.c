/* decode.c: turn Zydis's operands into places, and list what an instruction may write. */
#include <string.h>

#include "model/dataflow/rules.h"

enum { PROGRAM_FLAGS = ARITHMETIC_FLAGS | 1 << FLAG_DIRECTION };

void operand_add(struct dataflow_instruction *instruction, struct dataflow_span span, bool is_read,
                 bool is_written)
{
    g_assert(instruction->operand_count < DATAFLOW_MAX_OPERANDS);
    instruction->operands[instruction->operand_count++] =
        (struct dataflow_operand){span.place, span.size, span.size, span.size, is_read, is_written};
}

static bool is_read(const ZydisDecodedOperand *operand)
{
    return operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
}

static bool is_written(const ZydisDecodedOperand *operand)
{
    return operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
}

static bool only_names_memory(const ZydisDecodedInstruction *decoded)
{
    const char *name = ZydisMnemonicGetString(decoded->mnemonic);
    static const char *const beginnings[] = {"nop",  "prefetch", "clflush",
                                             "clwb", "cldemote", "ud"};
    for (size_t i = 0; i < G_N_ELEMENTS(beginnings); i++)
        if (g_str_has_prefix(name, beginnings[i]))
            return true;
    return false;
}

static void shape_gather(const ZydisDecodedInstruction *decoded, struct dataflow_memory *memory)
{
    bool is_evex = decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX;
    memory->lane_size = (is_evex ? decoded->raw.evex.W : decoded->raw.vex.W) ? 8 : 4;
    memory->index_size = decoded->opcode & 1 ? 8 : 4;
    unsigned lanes = decoded->avx.vector_length / 8 / MAX(memory->lane_size, memory->index_size);
    memory->size = lanes * memory->lane_size;
}

static struct dataflow_memory describe_memory(const struct dataflow_instruction *instruction,
                                              const ZydisDecodedOperand *operand)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    const ZydisDecodedOperandMem *mem = &operand->mem;
    struct dataflow_memory memory = {
        .displacement = mem->disp.value,
        .base = dataflow_register(mem->base).place,
        .index = dataflow_register(mem->index).place,
        .segment = mem->segment == ZYDIS_REGISTER_FS   ? PLACE_SEGMENT_BASE
                   : mem->segment == ZYDIS_REGISTER_GS ? PLACE_SEGMENT_BASE + 8
                                                       : PLACE_NONE,
        .size = operand->size / 8,
        .scale = MAX(mem->scale, 1),
        .index_size = 8,
        .is_32_bit = decoded->address_width == 32,
        .is_loaded = is_read(operand),
        .is_stored = is_written(operand),
        .is_implied = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN,
    };
    if (mem->base == ZYDIS_REGISTER_RIP || mem->base == ZYDIS_REGISTER_EIP)
        memory.displacement = instruction->address + decoded->length + mem->disp.value;
    if (mem->type == ZYDIS_MEMOP_TYPE_VSIB)
        shape_gather(decoded, &memory);

    /* Zydis gives the stack as plain (%rsp), whichever way rsp moves first. */
    if (memory.is_implied && (memory.base == PLACE_RSP || memory.base == PLACE_RBP)) {
        memory.displacement = memory.is_stored ? -memory.size : 0;
        memory.segment = PLACE_NONE;
        memory.is_32_bit = false;
    } else if (decoded->mnemonic == ZYDIS_MNEMONIC_POP && memory.base == PLACE_RSP) {
        memory.displacement += memory.size;
    }
    return memory;
}

/* A store that Zydis lists before a load makes the later access. */
static void add_memory(struct dataflow_instruction *instruction, const ZydisDecodedOperand *operand)
{
    struct dataflow_memory memory = describe_memory(instruction, operand);
    unsigned index = instruction->memory_count++;
    if (index == 1 && instruction->memory[0].is_stored) {
        instruction->memory[1] = instruction->memory[0];
        for (unsigned i = 0; i < instruction->operand_count; i++)
            if (dataflow_is_memory(instruction->operands[i].place))
                instruction->operands[i].place = memory_place(1);
        index = 0;
    }
    instruction->memory[index] = memory;
    operand_add(instruction, (struct dataflow_span){memory_place(index), memory.size},
                memory.is_loaded, memory.is_stored);
}

static void add_register(struct dataflow_instruction *instruction, struct dataflow_span span,
                         const ZydisDecodedOperand *operand)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    unsigned size = operand->size / 8, reach = size;
    if (is_mask(span.place) && decoded->meta.category == ZYDIS_CATEGORY_KMASK)
        size = instruction->element_size;
    else if (span.place == PLACE_RSP && operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN)
        size = reach = 8;
    else if (is_general(span.place) && size == 4)
        reach = 8;
    else if (is_vector(span.place) && decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
        reach = 64;
    else if (is_x87(span.place))
        reach = 10;
    operand_add(instruction, (struct dataflow_span){span.place, size}, is_read(operand),
                is_written(operand));
    instruction->operands[instruction->operand_count - 1].reach = reach;
}

static void take_operand(struct dataflow_instruction *instruction,
                         const ZydisDecodedOperand *operand)
{
    bool is_named = operand->visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN;
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        if (!instruction->has_literal && !operand->imm.is_relative) {
            instruction->has_literal = true;
            instruction->literal = operand->imm.value.u;
        }
        return;
    }
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN) {
            instruction->computed_address = describe_memory(instruction, operand);
            return;
        }
        if (!operand->size || instruction->memory_count == G_N_ELEMENTS(instruction->memory)) {
            instruction->rule = &no_rule;
            return;
        }
        add_memory(instruction, operand);
    } else {
        struct dataflow_span span = dataflow_register(operand->reg.value);
        if (!span.size && is_named)
            instruction->rule = &no_rule; /* a segment register, or one that programs do not use */
        if (!span.size || operand->encoding == ZYDIS_OPERAND_ENCODING_MASK)
            return;
        add_register(instruction, span, operand);
    }
    if (operand->element_size >= 8)
        instruction->operands[instruction->operand_count - 1].element_size =
            operand->element_size / 8;
    instruction->named_count += is_named;
}

static bool decode(const uint8_t *bytes, size_t length, ZydisDecodedInstruction *decoded,
                   ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT])
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, length, decoded, operands));
}

/* Zydis says that any result under a mask is read. The same instruction without its mask shows
 * whether the operation itself reads it. Gathers and scatters have no such form, and use up their
 * mask. */
static void take_mask(struct dataflow_instruction *instruction, const ff_instruction *code,
                      ZydisDecodedOperand *result)
{
    enum { MASK_BYTE = 3, MASK_FIELDS = 0x87 };
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    instruction->mask = PLACE_MASK + decoded->raw.evex.aaa * 8;
    instruction->mask_zeroes = decoded->raw.evex.z;

    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    memcpy(bytes, code->bytes, decoded->length);
    bytes[decoded->raw.evex.offset + MASK_BYTE] &= ~MASK_FIELDS;
    ZydisDecodedInstruction unmasked;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (decode(bytes, decoded->length, &unmasked, operands))
        result->actions = operands[0].actions;
}

static void take_flags(struct dataflow_instruction *instruction)
{
    const ZydisAccessedFlags *flags = instruction->decoded.cpu_flags;
    if (!flags)
        return;
    instruction->tested_flags = flags->tested & PROGRAM_FLAGS;
    instruction->computed_flags = flags->modified;
    instruction->written_flags =
        (flags->modified | flags->set_0 | flags->set_1 | flags->undefined) & PROGRAM_FLAGS;
}

static void add_output(struct dataflow_instruction *instruction, unsigned place, unsigned size)
{
    instruction->outputs[instruction->output_count++] = (struct dataflow_span){place, size};
}

static void list_outputs(struct dataflow_instruction *instruction)
{
    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].is_written)
            add_output(instruction, instruction->operands[i].place, instruction->operands[i].reach);
    for (unsigned flags = instruction->written_flags; flags; flags &= flags - 1)
        add_output(instruction, PLACE_FLAGS + __builtin_ctz(flags), 1);
}

bool dataflow_decode(const ff_instruction *code, struct dataflow_instruction *instruction)
{
    *instruction = (struct dataflow_instruction){.address = code->address, .mask = PLACE_NONE};
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!decode(code->bytes, code->length, &instruction->decoded, operands))
        return false;
    find_rule(instruction);
    if (only_names_memory(decoded))
        return true;

    if (decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX && decoded->raw.evex.aaa)
        take_mask(instruction, code, &operands[0]);
    for (unsigned i = 0; i < decoded->operand_count; i++)
        take_operand(instruction, &operands[i]);
    if (instruction->memory[0].lane_size && instruction->mask != PLACE_NONE)
        operand_add(instruction, (struct dataflow_span){instruction->mask, 8}, false, true);
    take_flags(instruction);
    if (instruction->rule->is_float)
        operand_add(instruction, (struct dataflow_span){PLACE_MXCSR, 1}, false, true);
    if (instruction->rule->amend)
        instruction->rule->amend(instruction);
    list_outputs(instruction);
    return true;
}

bool dataflow_writes(const struct dataflow_instruction *instruction, struct dataflow_span span)
{
    for (unsigned i = 0; i < instruction->output_count; i++) {
        const struct dataflow_span *output = &instruction->outputs[i];
        if (span.place < output->place + output->size && output->place < span.place + span.size)
            return true;
    }
    return false;
}
