/* segments.h: how a module's file is laid out in memory. Addresses are those of the ELF file. */
#pragma once

#include <footfall/symbols.h>

struct segments {
    uint64_t start, end; /* of all that is loaded */
    uint64_t dynamic;    /* the dynamic section, or 0 */
    uint64_t file_size;
    /* The size of its thread-local block, rounded up to the block's alignment; or 0. */
    uint64_t tls_size;
    /* A word that the loader fills in for the module's own use of that block, or 0. It holds the
     * module's number, or else the distance from the thread pointer to byte `tls_slot_offset`. */
    uint64_t tls_slot, tls_slot_offset;
    bool tls_slot_is_number;
};

/* NULL unless the file that was recorded is at hand. */
struct segments *segments_open(ff_symbolizer *symbolizer, const ff_module *module);
void segments_close(struct segments *segments); /* accepts NULL */

/* The PROT_ bits of the last segment that shares a page with `address`, or 0. */
int segments_protection(const struct segments *segments, uint64_t address);

/* Reads from the segment that holds `address`, if it is not writable. Returns how many bytes. */
size_t segments_read_constant(const struct segments *segments, uint64_t address, void *bytes,
                              size_t size);
