/* decode.h: what the translator needs to know about one of the program's instructions. */
#pragma once

#include "abi/stack_switch.h"
#include "engine/cache/block.h"

#include <Zydis/Zydis.h>

enum control {
    CONTROL_NONE,
    CONTROL_BRANCH,
    CONTROL_COUNTED_BRANCH, /* loop and jrcxz, which have only a short form */
    CONTROL_JUMP,
    CONTROL_CALL,
    CONTROL_INDIRECT, /* jump, call or return */
    CONTROL_ENGINE,   /* the engine carries it out */
};

struct instruction {
    uint64_t pc;
    const uint8_t *bytes;
    /* From here to `operands`, what is not known starts as zero. */
    enum control control;
    ff_instruction_kind kind;
    enum exit_kind exit; /* if it is the block's last */
    uint64_t target;
    uint8_t condition; /* of a branch */
    bool pushes_flags, pops_flags, stores_x87_state;
    enum stack_load stack_load; /* only with --function, which must see what comes of it */
    bool ends_block, does_nothing, is_undescribed, accesses_memory, stores;
    uint16_t used, written; /* general registers, as bits */
    uint16_t written_xmm;
    uint16_t released; /* by a return, above its address */
    /* Its ModRM operand is relative to rip or GS, and so cannot be copied as it is. */
    bool needs_new_address;
    /* Then of what follows only the mnemonic and the length are there. */
    bool is_brief;
    int8_t stack_change;    /* if it is brief */
    unsigned operand_count; /* loads first */
    struct operand operands[2];
    struct operand address; /* the one that is needed */
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand arguments[ZYDIS_MAX_OPERAND_COUNT];
};

enum decode_result { DECODED, DECODE_INVALID, DECODE_CUT_SHORT };

enum decode_result decode(const uint8_t *bytes, size_t size, uint64_t pc,
                          struct instruction *instruction);

/* The same for code that logs no accesses, and much quicker. Needs `cache_lock`. */
enum decode_result decode_briefly(const uint8_t *bytes, size_t size, uint64_t pc,
                                  struct instruction *instruction);
/* Of the program's memory as it is now. False if there is no instruction. `bytes` is not set. */
bool decode_at(uint64_t pc, struct instruction *instruction);

/* Fills in the memory operands. */
void decode_operands(struct instruction *instruction);
struct operand decode_address(const struct instruction *instruction,
                              const ZydisDecodedOperand *argument);

/* The general register that holds `reg`, or NO_REG. */
static inline enum reg general_register(ZydisRegister reg)
{
    if (reg >= ZYDIS_REGISTER_AX && reg <= ZYDIS_REGISTER_R15)
        return (reg - ZYDIS_REGISTER_AX) % 16;
    if (reg >= ZYDIS_REGISTER_AL && reg <= ZYDIS_REGISTER_R15B)
        return reg - ZYDIS_REGISTER_AL - (reg >= ZYDIS_REGISTER_AH ? 4 : 0);
    return NO_REG;
}

/* The number of an xmm, ymm or zmm register, or -1. */
static inline int vector_register(ZydisRegister reg)
{
    if (reg < ZYDIS_REGISTER_XMM0 || reg > ZYDIS_REGISTER_ZMM31)
        return -1;
    return (int)(reg - ZYDIS_REGISTER_XMM0) % 32;
}

/* The general register whose low bits are this argument, or NO_REG. */
static inline enum reg argument_register(const ZydisDecodedOperand *argument)
{
    if (argument->type != ZYDIS_OPERAND_TYPE_REGISTER ||
        (argument->reg.value >= ZYDIS_REGISTER_AH && argument->reg.value <= ZYDIS_REGISTER_BH))
        return NO_REG;
    return general_register(argument->reg.value);
}

static inline bool operand_varies(const struct operand *operand)
{
    return operand->shape >= SHAPE_REPEAT;
}

/* Of a masked one, with all of its lanes. */
static inline unsigned operand_whole_size(const struct operand *operand)
{
    bool is_masked = operand->shape == SHAPE_LANES || operand->shape == SHAPE_PACKED_LANES;
    return operand->size * (is_masked ? operand->lanes : 1U);
}

static inline bool operand_is_xsave_area(const struct operand *operand)
{
    return operand->shape == SHAPE_XSAVE_AREA || operand->shape == SHAPE_COMPACTED_XSAVE_AREA;
}

static inline bool instruction_varies(const struct instruction *instruction)
{
    return instruction->operand_count && operand_varies(&instruction->operands[0]);
}

/* Not for a brief one. An exchange with memory is locked without the prefix. */
static inline bool instruction_is_locked(const struct instruction *instruction)
{
    return instruction->decoded.attributes & ZYDIS_ATTRIB_HAS_LOCK ||
           (instruction->decoded.mnemonic == ZYDIS_MNEMONIC_XCHG && instruction->operand_count);
}

/* Whether it copies its second argument to the low end of its first, and has no others. */
bool instruction_moves_vector(const struct instruction *instruction);
