/* gdb_layout.h: registers as GDB lays them out for x86-64 Linux. */
#pragma once

#include <footfall/footfall.h>
#include <glib.h>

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

/* ---- gdb_description.c ---- */

struct gdb_described {
    char name[12];
    unsigned size;
    unsigned group; /* private */
};

/* A new array of struct gdb_described, in the order of their numbers. */
GArray *gdb_described_registers(void);

/* Lines of XML; free with g_free. A register that is not recorded can be given the number -1, which
 * keeps it out of a trace frame's block. */
char *gdb_target_description(bool numbers_only_recorded);
