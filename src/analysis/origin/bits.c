/* bits.c: follow bit-fields through masks and shifts, and work out flags. */
#include "analysis/origin/bits.h"

enum { CARRY = 0, PARITY = 2, ZERO = 6, SIGN = 7, OVERFLOW = 11 };

static uint64_t top_bit(const struct dataflow_instruction *instruction)
{
    return 1ULL << (8 * instruction->operands[0].size - 1);
}

/* `wanted` and the result are bits of the whole operand. */
static uint64_t before_shift(const struct dataflow_instruction *instruction, uint64_t wanted)
{
    unsigned count = instruction->literal & (instruction->operands[0].size == 8 ? 63 : 31);
    if (instruction->decoded.mnemonic == ZYDIS_MNEMONIC_SHL)
        return wanted >> count;
    bool wants_sign = instruction->decoded.mnemonic == ZYDIS_MNEMONIC_SAR &&
                      wanted >= top_bit(instruction) >> count;
    return wanted << count | (wants_sign ? top_bit(instruction) : 0);
}

uint64_t bits_feeding(const struct dataflow_instruction *instruction, dataflow_place output,
                      uint8_t bits, struct dataflow_span input)
{
    const struct dataflow_operand *target = &instruction->operands[0];
    unsigned at = (unsigned)output - target->place, from = (unsigned)input.place - target->place;
    if (target->size > 8 || at >= target->size)
        return UINT64_MAX;
    uint8_t literal = (uint8_t)(instruction->literal >> 8 * at);
    switch (instruction->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_AND:
        return instruction->has_literal ? bits & literal : bits;
    case ZYDIS_MNEMONIC_OR:
        return instruction->has_literal ? bits & ~literal : bits;
    case ZYDIS_MNEMONIC_XOR:
        return bits;
    case ZYDIS_MNEMONIC_SHL:
    case ZYDIS_MNEMONIC_SHR:
    case ZYDIS_MNEMONIC_SAR:
        return instruction->has_literal && from < target->size
                   ? before_shift(instruction, (uint64_t)bits << 8 * at) >> 8 * from
                   : UINT64_MAX;
    default:
        return UINT64_MAX;
    }
}

bool bits_of_flags(const struct dataflow_instruction *instruction, uint64_t first, uint64_t second,
                   unsigned *flags)
{
    uint64_t result, carries = 0, overflows = 0;
    switch (instruction->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_SUB:
        result = first - second;
        carries = (~first & second) | (~(first ^ second) & result);
        overflows = (first ^ second) & (first ^ result);
        break;
    case ZYDIS_MNEMONIC_ADD:
        result = first + second;
        carries = (first & second) | ((first | second) & ~result);
        overflows = ~(first ^ second) & (first ^ result);
        break;
    case ZYDIS_MNEMONIC_TEST:
    case ZYDIS_MNEMONIC_AND:
        result = first & second;
        break;
    case ZYDIS_MNEMONIC_OR:
        result = first | second;
        break;
    default:
        return false;
    }
    uint64_t top = top_bit(instruction);
    *flags = (unsigned)!!(carries & top) << CARRY |
             (unsigned)!__builtin_parity(result & 0xff) << PARITY |
             (unsigned)!(result & (2 * top - 1)) << ZERO | (unsigned)!!(result & top) << SIGN |
             (unsigned)!!(overflows & top) << OVERFLOW;
    return true;
}
