/* att_syntax.h: a decoded instruction as objdump and GDB print it.
 *
 * Zydis's own AT&T style has Intel's names, no star on an indirect branch, and size suffixes that
 * no assembler takes. binutils' libopcodes is under the GPL. */
#pragma once

#include "symbols/att_mnemonic.h"

void att_format(const struct decoded *decoded, uint64_t address, GString *text);
