/* gdb_layout.h: registers as GDB lays them out for x86-64 Linux. */
#pragma once

#include "abi/all_registers.h"

#include <glib.h>

enum { GDB_FLAGS_OFFSET = 136 }; /* after the general registers and rip */

struct gdb_described {
    char name[12];
    unsigned size;
    enum register_set set;
    unsigned group; /* private */
};

/* For a stored trace. Without the registers that it lacks, GDB would read a 256-bit value from two
 * xmm registers, and not call its upper half unavailable. */
#define GDB_ANY_REGISTERS REGISTERS_AVX512

/* A new array of struct gdb_described, in the order of their numbers. */
GArray *gdb_described_registers(enum register_set most);

/* Lines of XML; free with g_free. A register beyond `held` gets the number -1, which keeps it out
 * of a tfile's block. A CTF block cannot leave out those before xmm0, so `has_blanks` gives them a
 * type without a value. */
char *gdb_target_description(enum register_set most, enum register_set held, bool has_blanks);
