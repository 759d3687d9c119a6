/* brief.c: remember what Zydis said of common instructions, so that it need not be asked again.
 *
 * Code that logs no accesses needs few facts about an instruction that it copies, and none of them
 * depends on a displacement or an immediate. The bytes before those, the *head*, are the key. No
 * head starts with another, so the first that matches is right. */
#include "engine/translate/decode.h"

#include <string.h>

#define TABLE_BITS 12
#define LONGEST_HEAD 7

struct brief {
    uint64_t key; /* the head, with its length in the top byte */
    uint16_t used, written, mnemonic;
    uint8_t length, target_size, control, kind;
    int8_t stack_change;
    bool ends_block, does_nothing, accesses_memory, stores;
};

static struct brief table[1 << TABLE_BITS];

static uint64_t key_of(uint64_t first_bytes, unsigned head)
{
    return (first_bytes & ((1ULL << 8 * head) - 1)) | (uint64_t)head << 56;
}

static struct brief *place_of(uint64_t key)
{
    return &table[key * 0x9e3779b97f4a7c15 >> (64 - TABLE_BITS)];
}

static unsigned head_length(const ZydisDecodedInstruction *decoded)
{
    return decoded->raw.disp.size     ? decoded->raw.disp.offset
           : decoded->raw.imm[0].size ? decoded->raw.imm[0].offset
                                      : decoded->length;
}

/* False if it moves rsp in some way other than by one word. */
static bool find_stack_change(const struct instruction *instruction, int8_t *change)
{
    const ZydisDecodedOperand *first = &instruction->arguments[0];
    ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
    if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_CALL)
        *change = -8;
    else if ((mnemonic == ZYDIS_MNEMONIC_POP && argument_register(first) != RSP) ||
             (mnemonic == ZYDIS_MNEMONIC_RET && first->type != ZYDIS_OPERAND_TYPE_IMMEDIATE))
        *change = 8;
    else
        return !(instruction->written >> RSP & 1);
    return instruction->decoded.operand_width == 64;
}

static bool is_ordinary(const struct instruction *instruction)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    if (instruction->needs_new_address || decoded->encoding > ZYDIS_INSTRUCTION_ENCODING_VEX ||
        decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW)
        return false;
    switch (instruction->control) {
    case CONTROL_BRANCH:
    case CONTROL_JUMP:
    case CONTROL_CALL:
        return decoded->raw.imm[0].size != 16;
    case CONTROL_INDIRECT:
        return instruction->kind == FF_INSTRUCTION_RETURN;
    case CONTROL_NONE:
        break;
    default:
        return false;
    }
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
        return decoded->length != 7; /* a mark has the same head */
    case ZYDIS_CATEGORY_AVX:
    case ZYDIS_CATEGORY_AVX2:
    case ZYDIS_CATEGORY_BINARY:
    case ZYDIS_CATEGORY_BITBYTE:
    case ZYDIS_CATEGORY_CMOV:
    case ZYDIS_CATEGORY_CONVERT:
    case ZYDIS_CATEGORY_DATAXFER:
    case ZYDIS_CATEGORY_LOGICAL:
    case ZYDIS_CATEGORY_LOGICAL_FP:
    case ZYDIS_CATEGORY_POP:
    case ZYDIS_CATEGORY_PUSH:
    case ZYDIS_CATEGORY_ROTATE:
    case ZYDIS_CATEGORY_SETCC:
    case ZYDIS_CATEGORY_SHIFT:
    case ZYDIS_CATEGORY_SSE:
        return !instruction->ends_block && !instruction->pushes_flags &&
               !instruction->stores_x87_state;
    default:
        return decoded->mnemonic == ZYDIS_MNEMONIC_LEA || instruction->does_nothing;
    }
}

/* NULL if the instruction is not one to remember. */
static const struct brief *remember(const struct instruction *instruction, uint64_t first_bytes)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    unsigned head = head_length(decoded);
    int8_t stack_change = 0;
    if (head > LONGEST_HEAD || !is_ordinary(instruction) ||
        !find_stack_change(instruction, &stack_change))
        return NULL;
    struct brief *brief = place_of(key_of(first_bytes, head));
    *brief =
        (struct brief){.key = key_of(first_bytes, head),
                       .used = instruction->used,
                       .written = instruction->written,
                       .mnemonic = decoded->mnemonic,
                       .length = decoded->length,
                       .target_size = decoded->raw.imm[0].is_relative ? decoded->length - head : 0,
                       .control = instruction->control,
                       .kind = instruction->kind,
                       .stack_change = stack_change,
                       .ends_block = instruction->ends_block,
                       .does_nothing = instruction->does_nothing,
                       .accesses_memory = instruction->accesses_memory,
                       .stores = instruction->stores};
    return brief;
}

static void recall(const struct brief *brief, const uint8_t *bytes, uint64_t pc,
                   struct instruction *instruction)
{
    memset(&instruction->control, 0,
           offsetof(struct instruction, operands) - offsetof(struct instruction, control));
    instruction->pc = pc;
    instruction->bytes = bytes;
    instruction->decoded.mnemonic = brief->mnemonic;
    instruction->decoded.length = brief->length;
    instruction->control = brief->control;
    instruction->kind = brief->kind;
    instruction->is_brief = true;
    instruction->ends_block = brief->ends_block;
    instruction->does_nothing = brief->does_nothing;
    instruction->accesses_memory = brief->accesses_memory;
    instruction->stores = brief->stores;
    instruction->used = brief->used;
    instruction->written = brief->written;
    instruction->stack_change = brief->stack_change;
    if (brief->target_size) {
        const uint8_t *field = bytes + brief->length - brief->target_size;
        int32_t distance = *field - (*field & 128) * 2;
        if (brief->target_size == sizeof distance)
            memcpy(&distance, field, sizeof distance);
        instruction->target = pc + brief->length + (uint64_t)(int64_t)distance;
        instruction->condition = field[-1] & 15;
    }
}

enum decode_result decode_briefly(const uint8_t *bytes, size_t size, uint64_t pc,
                                  struct instruction *instruction)
{
    uint64_t first_bytes;
    if (size < ZYDIS_MAX_INSTRUCTION_LENGTH)
        return decode(bytes, size, pc, instruction);
    memcpy(&first_bytes, bytes, sizeof first_bytes);
    const struct brief *brief = NULL;
    for (unsigned head = 1; head <= LONGEST_HEAD && !brief; head++)
        if (place_of(key_of(first_bytes, head))->key == key_of(first_bytes, head))
            brief = place_of(key_of(first_bytes, head));
    /* The first of its kind is brief too, so that every process translates it alike. */
    if (!brief) {
        enum decode_result result = decode(bytes, size, pc, instruction);
        if (result != DECODED || !(brief = remember(instruction, first_bytes)))
            return result;
    }
    recall(brief, bytes, pc, instruction);
    return DECODED;
}
