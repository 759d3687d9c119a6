/* gdb_registers.h: where each register lies in the register block of a GDB trace frame. */
#pragma once

#include <glib.h>

struct gdb_register {
    char *name;
    size_t offset, size;
    guint64 number;
};

/* A new array of the struct gdb_register that fit in the block, in its order. Without GDB's XML
 * target description (NULL), the block is taken for that of x86-64 Linux. */
GArray *gdb_registers(const char *description, size_t block_size);
