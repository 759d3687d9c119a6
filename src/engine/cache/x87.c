#include "engine/cache/x87.h"

#include "engine/base/cpu.h"
#include "engine/cache/space.h"

#define LONGEST_INSTRUCTION 15

/* The unit keeps 11 bits, from the first two bytes after any prefixes. */
static uint16_t opcode_in(const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i + 1 < size; i++)
        if ((bytes[i] & 0xf8) == 0xd8)
            return (bytes[i] & 7) << 8 | bytes[i + 1];
    return 0;
}

void x87_name_own_instruction(uint8_t *vectors)
{
    struct xsave_area *area = (struct xsave_area *)vectors;
    const struct block *block =
        area->in_use >> XSAVE_X87 & 1 ? space_block_at(area->x87_instruction) : NULL;
    if (!block)
        return;
    const uint8_t *copy = (const uint8_t *)area->x87_instruction;
    const struct recovery *recovery = block_recovery_at(block, copy);
    area->x87_instruction = block->pc + recovery->guest_offset;

    /* A copy with a new operand has another opcode. Some processors keep it only on errors. */
    uint8_t own[LONGEST_INSTRUCTION];
    size_t size = (size_t)(block->size - recovery->guest_offset);
    size = size < sizeof own ? size : sizeof own;
    if (area->x87_opcode == opcode_in(copy, sizeof own) &&
        guest_read(own, area->x87_instruction, size))
        area->x87_opcode = opcode_in(own, size);
}
