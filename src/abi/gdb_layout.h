/* gdb_layout.h: registers as GDB lays them out for x86-64 Linux. */
#pragma once

#include "abi/all_registers.h"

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

/* For a stored trace. Without the registers that it lacks, GDB would read a 256-bit value from two
 * xmm registers, and not call its upper half unavailable. */
#define GDB_ANY_REGISTERS REGISTERS_AVX512

/* A new array of struct gdb_described, in the order of their numbers. */
GArray *gdb_described_registers(enum register_set most);

/* Lines of XML; free with g_free. A register beyond `numbered` gets the number -1, which
 * keeps it out of a trace frame's block. */
char *gdb_target_description(enum register_set most, enum register_set numbered);
