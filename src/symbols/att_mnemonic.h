/* att_mnemonic.h: what the GNU tools call an instruction, where Zydis has Intel's name. */
#pragma once

#include <Zydis/Zydis.h>
#include <glib.h>
#include <stdbool.h>

struct decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* Appends the name with its size suffix. Returns whether the name stands for the immediate too,
 * as `cmpltsd` does. */
bool att_mnemonic(const struct decoded *decoded, GString *text);
