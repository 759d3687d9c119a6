/* disassemble.h: instructions as text. These functions may run on several threads at once. */
#pragma once

#include <footfall/footfall.h>

#define DISASSEMBLY_SIZE 160

/* As objdump spells it, but with a space after each operand's comma; "(bad)" if the bytes do not
 * decode. */
void disassemble(const ff_instruction *instruction, char text[DISASSEMBLY_SIZE]);

/* Intel's name for it, after any `lock` or `rep` prefix. Free with g_free. */
char *disassemble_opcode(const ff_instruction *instruction);
/* The extension of the instruction set that it belongs to: "BASE", "SSE2", "AVX2" and so on. */
const char *disassemble_extension(const ff_instruction *instruction);

/* The address that a direct branch or call goes to. False for other instructions. */
bool disassemble_target(const ff_instruction *instruction, uint64_t *target);

enum bit_operation { BIT_OTHER, BIT_AND /* or test */, BIT_OR, BIT_SHIFT_LEFT };

/* What the instruction does to a register with a constant, which is sign-extended. */
enum bit_operation disassemble_bit_operation(const ff_instruction *instruction, uint64_t *constant);

/* Whether it compares only the lanes that an AVX-512 mask selects. */
bool disassemble_is_masked_compare(const ff_instruction *instruction);
