/* declarations.h: the variables and parameters that debug information declares, and where they lie.
 *
 * Addresses are those of the ELF file. Threads may share a symbolizer, and what it hands out lives
 * until it is closed. Each function returns NULL if the debug information has no answer. */
#pragma once

#include "symbols/declarations/types.h"

#include <footfall/symbols.h>

/* One step of a DWARF expression, with nothing left to look up. */
struct operation {
    uint8_t atom;             /* a DW_OP_ */
    uint64_t number, number2; /* a jump has its target's index, and an entry value its register */
    const void *bytes;        /* of an implicit value */
};

struct location {
    const struct operation *operations;
    size_t count; /* 0 if it is optimized out */
};

struct declaration {
    const char *name;
    const char *function; /* that it is local to, inlined or not; or NULL */
    const char *unit;     /* the source file that was compiled */
    const struct type *type;
    struct location location;
    bool is_listed; /* the location is given for this address, and not for all of its scope */
};

/* What a function declares at one of its addresses. */
struct scope {
    const char *unit;
    const struct declaration *variables; /* innermost first */
    size_t count;
    struct location frame_base;
};

const struct scope *scope_at(ff_symbolizer *symbols, const ff_module *module, uint64_t address);

struct prototype {
    struct scope parameters; /* in the order of the source, located as at the first instruction */
    const struct type *result;
    enum { COMPILER_GCC, COMPILER_CLANG, COMPILER_OTHER } compiler; /* the first two for C or C++ */
    unsigned clang_version;
    bool is_external;
    bool is_inlined; /* elsewhere */
    bool is_unusual; /* it is known not to be called as its types imply */
};

/* Of the function that starts at the address. */
const struct prototype *prototype_at(ff_symbolizer *symbols, const ff_module *module,
                                     uint64_t address);

bool module_has_declarations(ff_symbolizer *symbols, const ff_module *module);

/* The global or static variable that a symbol stands for. */
const struct declaration *declaration_of_symbol(ff_symbolizer *symbols, const ff_module *module,
                                                const ff_symbol *symbol);

/* Of several with one name, these prefer that of `unit`, which may be NULL. */

/* A global variable, even one that has no symbol, or a value of an enum. */
const struct declaration *declaration_named(ff_symbolizer *symbols, const ff_module *module,
                                            const char *name, const char *unit);
/* With `is_tag`, as after the word struct, union or enum, no typedef will do. */
const struct type *type_named(ff_symbolizer *symbols, const ff_module *module, const char *name,
                              bool is_tag, const char *unit);
