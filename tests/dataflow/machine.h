/* machine.h: run one instruction natively, from a state that is all in one array. */
#pragma once

#include "model/dataflow/dataflow.h"

/* A cell is a register's place, or a byte of the one page of memory. */
enum {
    PAGE_ADDRESS = 0x2d000000,
    PAGE_SIZE = 4096,
    CODE_ADDRESS = PAGE_ADDRESS + 2 * PAGE_SIZE,
    FIRST_MEMORY_CELL = (PLACE_REGISTERS_END + 7) / 8 * 8,
    CELL_COUNT = FIRST_MEMORY_CELL + PAGE_SIZE,
    GS_BASE = 64,
};

struct machine {
    uint8_t cells[CELL_COUNT];
};

void machine_start(void);
bool machine_has_avx512(void);

/* If `fills_x87`, st7 is in use, so that nothing can be pushed. */
void machine_load(const uint8_t *code, size_t length, bool fills_x87);

/* Returns 0, or the signal that the instruction raised. */
int machine_run(const struct machine *before, struct machine *after);
