/* x87.h: keep the code cache's addresses out of what the x87 unit tells the program.
 *
 * The unit remembers where its last instruction was. Each visit to translated code ends by making
 * that the program's own address, and an instruction that stores it always begins a visit. */
#pragma once

#include <stdint.h>

/* For an xsave area that translated code has just left. */
void x87_name_own_instruction(uint8_t *vectors);
