/* debug_info.h: one module's DWARF. Private to this folder; not for several threads at once.
 *
 * Addresses are those of the ELF file. lines.c and inlines.c read it, each with caches here. */
#pragma once

#include "symbols/elf_file.h"

#include <elfutils/libdwfl.h>
#include <footfall/symbols.h>
#include <glib.h>

/* Why a module cannot say all that it was asked. */
enum gap {
    GAP_NONE,
    GAP_NO_DEBUG_INFO,
    GAP_OTHER_BUILD, /* its debug file is another build's */
    GAP_UNREADABLE,
    GAP_SPLIT_PART, /* a .dwo file, or dwz's common file, is missing */
    GAP_CHANGED,
    GAP_GONE,
    GAP_COUNT,
};

/* Clang writes no .debug_aranges, which libdw's own look-up depends on. */
struct unit_range {
    uint64_t start, end;
    Dwarf_Die unit; /* of split DWARF, the skeleton, which has the lines */
};

struct debug_info {
    enum gap gap; /* if `dwarf` is NULL, why; otherwise GAP_NONE or GAP_SPLIT_PART */
    Dwfl *session;
    Dwarf *dwarf;
    struct elf_file file;   /* that holds the DWARF */
    struct elf_file common; /* dwz's */
    Dwarf *common_dwarf;
    GPtrArray *unpacked;   /* the bytes of sections that were compressed with zstd */
    GArray *ranges;        /* of struct unit_range, by address */
    GStringChunk *strings; /* paths and demangled names, each once */
    GHashTable *paths;     /* from libdw's name of a file, by identity, to its whole path */
    GHashTable *scopes;    /* from a unit's offset to what inlines.c has read of it */
    struct reader *reader; /* of declarations, once some are asked for */
    void (*close_reader)(struct reader *reader);
};

/* Takes over `file`, which is the module's own; or, if that is not open, gives `absence` as the
 * reason unless the module's build id leads to a debug file. */
struct debug_info *debug_info_open(ff_trace *trace, const ff_module *module, struct elf_file file,
                                   enum gap absence);
void debug_info_close(struct debug_info *info); /* accepts NULL */

Dwarf_Die *debug_info_unit(struct debug_info *info, uint64_t address); /* or NULL */
/* `name` is a source file as libdw gives it, or NULL. */
const char *debug_info_path(struct debug_info *info, Dwarf_Die *unit, const char *name);

/* ---- lines.c ---- */

ff_source_line debug_info_line(struct debug_info *info, uint64_t address);

/* Finds the first line of `file` from `line` on that has code. Appends the addresses of its
 * statements, as uint64_t, and returns its number; 0 if there is none. */
unsigned debug_info_find_line(struct debug_info *info, const char *file, unsigned line,
                              GArray *addresses);

/* ---- inlines.c ---- */

/* One copy of an inlined function. */
struct inlined_call {
    const char *name;
    const char *symbol;         /* its mangled name if it has one, or else `name` */
    const char *file;           /* that defines it, or NULL */
    ff_source_line call;        /* where it was called */
    struct inlined_call *outer; /* or NULL */
    Dwarf_Die entry;
};

/* The innermost one at the address, or NULL. Sets `*gap` if that cannot be known. */
const struct inlined_call *debug_info_inlined(struct debug_info *info, uint64_t address,
                                              enum gap *gap);
