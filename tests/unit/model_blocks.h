/* model_blocks.h: random blocks, as lists of steps and as stored descriptions. */
#pragma once

#include "trace/format.h"

#include <glib.h>

struct model_step {
    uint8_t tag;
    unsigned value;         /* that a word or a derivation defines, or an assignment changes */
    struct formula formula; /* of an assignment, only the base */
    unsigned slot;
    unsigned bits, shift; /* of a derivation; of a tally word, `bits` is the number of lanes */
    bool is_signed;
    unsigned kind, size, loaded, stored, control, first_lane, lanes;
};

struct model_block {
    uint32_t id;
    unsigned count;
    GArray *steps;
    GByteArray *description;
    ff_instruction instructions[FF_MAX_BLOCK_INSTRUCTIONS];
    uint8_t code[FF_MAX_BLOCK_INSTRUCTIONS * 15];
};

void model_block_init(struct model_block *block, uint32_t id, ff_level level, GRand *random);
void model_block_clear(struct model_block *block);
