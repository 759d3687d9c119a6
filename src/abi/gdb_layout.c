/* gdb_layout.c: from the machine's order of registers to GDB's. */
#include "abi/gdb_layout.h"

#include <string.h>

void gdb_lay_out(const ff_registers *registers, uint8_t block[GDB_REGISTERS_SIZE])
{
    static const uint8_t order[16] = {0, 3, 1, 2, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15};
    const size_t word = sizeof(uint64_t);
    memset(block, 0, GDB_REGISTERS_SIZE);
    for (size_t i = 0; i < sizeof order; i++)
        memcpy(block + i * word, &registers->general[order[i]], word);
    memcpy(block + GDB_RIP_OFFSET, &registers->rip, word);
    memcpy(block + GDB_XMM_OFFSET, registers->xmm, sizeof registers->xmm);
    memcpy(block + GDB_BASES_OFFSET, &registers->fs_base, word);
    memcpy(block + GDB_BASES_OFFSET + word, &registers->gs_base, word);
}
