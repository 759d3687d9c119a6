/* modules.h: what a symbolizer keeps for each module. Private to this folder. */
#pragma once

#include "symbols/symbolizer.h"

/* Runs from `start` to the next range's. A module's ranges cover every address. */
struct code_range {
    uint64_t start;
    const ff_symbol *symbol; /* NULL between known functions */
    const struct function *_Atomic function;
};

struct module_names {
    const ff_module *module;
    gsize loaded; /* for g_once_init_enter; guards the next three */
    const ff_symbol *symbols;
    size_t symbol_count;
    GArray *ranges;           /* of struct code_range */
    struct line_table *lines; /* under the symbolizer's line_lock */
};

struct symbolizer {
    ff_trace *trace;
    struct module_names *modules;
    uint32_t module_count;
    const struct function *_Atomic *block_functions;
    struct code_range anonymous;
    GMutex function_lock, line_lock;
    GPtrArray *functions; /* by id */
};

/* With its symbols and ranges loaded. */
struct module_names *symbolizer_module(struct symbolizer *symbolizer, const ff_module *module);
struct code_range *module_range(const struct module_names *names, uint64_t file_address);
