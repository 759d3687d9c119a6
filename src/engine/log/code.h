/* code.h: put mappings, blocks and links into the trace, once for all processes.
 *
 * These need `cache_lock`. A `source` says which file and mapping code comes from: it is what
 * code_announce_mapping returned, or 0 for code from no file. */
#pragma once

#include "engine/base/thread.h"

#include <sys/stat.h>

/* `more` is the path with its zero byte, and for the vDSO its bytes. `facts` tell this version of
 * the file from others. */
uint32_t code_announce_mapping(const struct message_mapping *mapping, const struct stat *facts,
                               const void *more, size_t more_size, struct mapping_reply *reply);

/* For the log of inputs: the number plus 1 of the mapping that has a source's blocks, or 0. */
uint32_t code_original_of(uint32_t source);
/* In a replay: the source for a mapping that is in the trace already. */
uint32_t code_adopt_mapping(uint32_t original, uint64_t original_start, uint64_t start);

/* Whether another process had this code first. */
bool code_is_repeated(uint32_t source);

/* A place in the code as the trace has it: in the original mapping. */
struct code_place {
    uint64_t address;
    uint32_t mapping; /* its number plus 1 */
};

struct code_place code_stored_place(uint32_t source, uint64_t pc);

/* The start of the function around `pc` plus 1, or 0 if the recorder does not know it. */
uint64_t code_ask_for_function(uint32_t source, uint64_t pc);

/* The slot for a new block's first word: the one that it had in other processes. */
unsigned code_first_slot(uint32_t source, uint64_t pc, unsigned variant);

struct code_block {
    uint32_t source;
    uint64_t pc;
    unsigned variant;
    unsigned first_slot, slot_count;
    const uint8_t *bytes, *steps;
    size_t size, steps_size;
};

#define CODE_MAX_DESCRIPTION_SIZE 32768 /* of the bytes and the steps together */

/* Returns the block's id. Equal translations of one place get the same. */
uint32_t code_announce_block(const struct code_block *block);

/* Whether the reader will go on to `target` by itself, after that many instructions of `source`.
 * If not, the path must name it. `is_own` says that this process announced the source, and has
 * asked about none of its links with that count; it matters only once the shared tables are full.
 */
bool code_announce_link(uint32_t source, unsigned after, uint32_t target, bool is_own);

/* A formula's offset may be an address in the block's own file, which differs among processes.
 * This gives the same sum in terms of the block's address, where the formula has room for it. */
static inline struct formula formula_relative_to(uint64_t pc, struct formula formula)
{
    const uint64_t reach = 1ULL << 32;
    uint64_t offset = (uint64_t)formula.offset;
    int sign = offset - pc + reach / 2 < reach ? 1 : offset + pc + reach / 2 < reach ? -1 : 0;
    if (pc < reach || !sign || (formula.index && (formula.base || sign < 0)))
        return formula;
    formula.offset = (int64_t)(offset - (uint64_t)sign * pc);
    if (!formula.base && sign > 0) {
        formula.base = VALUE_ADDRESS;
    } else {
        formula.index = VALUE_ADDRESS;
        formula.scale = sign;
    }
    return formula;
}
