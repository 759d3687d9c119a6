/* disassemble.h: instructions as text. Both functions may run on several threads at once. */
#pragma once

#include <footfall/footfall.h>

#define DISASSEMBLY_SIZE 160

/* AT&T syntax, with absolute branch targets; "(bad)" if the bytes do not decode. */
void disassemble(const ff_instruction *instruction, char text[DISASSEMBLY_SIZE]);

/* The address that a direct branch or call goes to. False for other instructions. */
bool disassemble_target(const ff_instruction *instruction, uint64_t *target);
