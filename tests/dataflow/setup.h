/* setup.h: a variant of an instruction, and random states in which it can run.
 *
 * This goes by Zydis alone, and takes nothing from the table but the numbering of places. */
#pragma once

#include <glib.h>

#include "machine.h"

struct setup {
    uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH];
    ZydisDisassembledInstruction zydis; /* of `code` */
    bool fills_x87;
    struct machine state;
    uint8_t free_bits[CELL_COUNT]; /* those that may be changed */
    bool is_address[CELL_COUNT];   /* it decides which memory is accessed */
};

/* Points the instruction at the machine's page, and makes a branch go on to the next instruction.
 * Trial 0 keeps the immediate. Even trials have uniform bytes, and odd ones many special values. */
void setup_make(struct setup *setup, const uint8_t *code, size_t length, unsigned trial,
                GRand *random);
