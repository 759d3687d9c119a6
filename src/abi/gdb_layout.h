/* gdb_layout.h: registers as GDB lays them out for x86-64 Linux. */
#pragma once

#include <footfall/footfall.h>

enum {
    GDB_RIP_OFFSET = 128,
    GDB_FLAGS_OFFSET = 136, /* from here to the vector registers, nothing is recorded */
    GDB_XMM_OFFSET = 276,
    GDB_MXCSR_OFFSET = 532,
    GDB_BASES_OFFSET = 544,
    GDB_REGISTERS_SIZE = 560,
};

/* Fills the block of the remote protocol. Bytes that are not recorded are zero. */
void gdb_lay_out(const ff_registers *registers, uint8_t block[GDB_REGISTERS_SIZE]);

static inline bool gdb_byte_is_recorded(size_t offset)
{
    return offset < GDB_FLAGS_OFFSET || (offset >= GDB_XMM_OFFSET && offset < GDB_MXCSR_OFFSET) ||
           offset >= GDB_BASES_OFFSET;
}
