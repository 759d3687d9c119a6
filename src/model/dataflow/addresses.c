/* addresses.c: from a place in a memory operand to its address, and back. */
#include "model/dataflow/query.h"

/* A register that is PLACE_NONE counts as 0. */
static bool read_register(const struct dataflow_values *values, dataflow_place place, unsigned size,
                          uint64_t *number)
{
    *number = 0;
    return place == PLACE_NONE ||
           (values &&
            values->read_register(values->context, (struct dataflow_span){place, size}, number));
}

bool operand_read(const struct dataflow_instruction *instruction,
                  const struct dataflow_values *values, struct dataflow_span span, uint64_t *number)
{
    if (!dataflow_is_memory(span.place))
        return read_register(values, span.place, span.size, number);
    uint64_t address;
    *number = 0;
    return values && dataflow_address(instruction, span.place, values, &address) &&
           values->read_memory(values->context, address, span.size, number);
}

static int64_t sign_extend(uint64_t number, unsigned size)
{
    return (int64_t)(number << (64 - 8 * size)) >> (64 - 8 * size);
}

/* bt and its like reach past their operand, if a register gives the bit's number. */
static bool read_bit_string_offset(const struct dataflow_instruction *instruction,
                                   const struct dataflow_values *values, int64_t *offset)
{
    *offset = 0;
    if (instruction->decoded.meta.category != ZYDIS_CATEGORY_BITBYTE ||
        !instruction->operands[1].is_read || !is_general(instruction->operands[1].place) ||
        instruction->named_count != 2)
        return true;
    const struct dataflow_operand *bit = &instruction->operands[1];
    uint64_t number;
    if (!read_register(values, bit->place, bit->size, &number))
        return false;
    *offset = sign_extend(number, bit->size) >> 3 & -(int64_t)bit->size;
    return true;
}

bool dataflow_address(const struct dataflow_instruction *instruction, dataflow_place place,
                      const struct dataflow_values *values, uint64_t *address)
{
    const struct dataflow_memory *memory = &instruction->memory[dataflow_memory_index(place)];
    unsigned offset = place % PLACE_MEMORY_SIZE;
    unsigned lane = memory->lane_size ? offset / memory->lane_size : 0;
    uint64_t segment, base, index;
    int64_t beyond;
    if (!read_register(values, memory->segment, 8, &segment) ||
        !read_register(values, memory->base, 8, &base) ||
        !read_register(values, memory->index + lane * memory->index_size, memory->index_size,
                       &index) ||
        !read_bit_string_offset(instruction, values, &beyond))
        return false;
    if (memory->lane_size)
        index = sign_extend(index, memory->index_size);
    uint64_t start = base + index * memory->scale + memory->displacement + beyond;
    *address =
        segment + (memory->is_32_bit ? (uint32_t)start : start) + offset - lane * memory->lane_size;
    return true;
}

/* Where lanes overlap, the last active one wins. */
static dataflow_place scattered_place(const struct dataflow_instruction *instruction,
                                      uint64_t address, const struct dataflow_values *values)
{
    const struct dataflow_memory *memory = &instruction->memory[0];
    uint64_t active, start;
    if (!read_register(values, instruction->mask, 8, &active))
        return PLACE_NONE;
    for (unsigned lane = memory->size / memory->lane_size; lane-- > 0;) {
        dataflow_place place = PLACE_MEMORY + lane * memory->lane_size;
        if (!dataflow_address(instruction, place, values, &start))
            break;
        if (active >> lane & 1 && address - start < memory->lane_size)
            return place + (address - start);
    }
    return PLACE_NONE;
}

dataflow_place dataflow_stored_place(const struct dataflow_instruction *instruction,
                                     uint64_t address, const struct dataflow_values *values,
                                     int64_t *shift)
{
    *shift = 0;
    unsigned last = instruction->memory_count - 1;
    if (!instruction->memory_count || !instruction->memory[last].is_stored)
        return PLACE_NONE;
    const struct dataflow_memory *memory = &instruction->memory[last];
    if (memory->lane_size)
        return scattered_place(instruction, address, values);
    uint64_t start;
    if (!dataflow_address(instruction, memory_place(last), values, &start))
        return PLACE_NONE;
    if (instruction->is_repeated)
        *shift = (int64_t)(address - start) & -(int64_t)memory->size;
    uint64_t offset = address - start - *shift;
    return offset < memory->size ? memory_place(last) + offset : PLACE_NONE;
}
