/* modules.h: what a symbolizer keeps for each module. Private to this folder. */
#pragma once

#include "symbols/debug_info.h"
#include "symbols/extract.h"
#include "symbols/symbolizer.h"

/* Runs from `start` to the next range's. A module's ranges cover every address. */
struct code_range {
    uint64_t start;
    const ff_symbol *symbol; /* NULL between known functions */
    const ff_function *_Atomic function;
};

struct module_names {
    const ff_module *module;
    gsize loaded; /* for g_once_init_enter; guards the next four */
    const ff_symbol *symbols;
    size_t symbol_count;
    struct elf_facts completed; /* owns the symbols if a debug file has added to them */
    GArray *ranges;             /* of struct code_range */
    gsize file_state;           /* for g_once_init_enter: an enum file_state */
    const ff_kept_file *copy;   /* set with it, if that stands in for the file */
    /* Under the symbolizer's debug_lock: */
    struct debug_info *debug;
    enum gap gap; /* that an answer has met */
    bool gap_reported;
    bool has_sought_file;
    struct elf_file file; /* see module_file() */
    Dwarf_CFI *unwind_table;
};

struct ff_symbolizer {
    ff_trace *trace;
    struct module_names *modules;
    uint32_t module_count;
    struct code_range anonymous;
    GMutex function_lock;
    GMutex debug_lock;    /* covers all use of libdw, which fills its caches as it is asked */
    GPtrArray *functions; /* by id */
};

/* With its symbols and ranges loaded. */
struct module_names *symbolizer_module(ff_symbolizer *symbolizer, const ff_module *module);
struct code_range *module_range(const struct module_names *names, uint64_t file_address);

/* source.c. Under the debug_lock, as is all use of what it returns. */
struct debug_info *symbolizer_debug_info(ff_symbolizer *symbolizer, const ff_module *module);

/* identity.c */
enum file_state { FILE_UNCHANGED = 1, FILE_CHANGED, FILE_GONE };
enum file_state symbolizer_file_state(ff_symbolizer *symbolizer, const ff_module *module);
/* Not open unless it is the file that was recorded. */
struct elf_file symbolizer_open_file(ff_symbolizer *symbolizer, const ff_module *module);

/* The same file, kept open with its unwind table; or NULL. Under the debug_lock. */
Elf *module_file(ff_symbolizer *symbolizer, const ff_module *module);

/* gaps.c */
/* Remembers the gap, and returns its status; FF_OK for GAP_NONE. */
ff_status module_meet_gap(struct module_names *names, enum gap gap, ff_error *error);

/* find.c: copies out and frees what a search has found, which may be NULL. */
void hand_over_matches(GArray *found, ff_match *matches, size_t capacity, size_t *count);
