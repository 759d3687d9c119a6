/* declarations.h: the variables and parameters that debug information declares, and where they lie.
 *
 * Addresses are those of the ELF file. Threads may share a symbolizer, and what it hands out lives
 * until it is closed. Each function returns NULL if the debug information has no answer. */
#pragma once

#include "symbols/declarations/location.h"
#include "symbols/declarations/types.h"

#include <footfall/symbols.h>

struct declaration {
    const char *name;
    const char *function; /* that it is local to, inlined or not; or NULL */
    const char *unit;     /* the source file that was compiled */
    const struct type *type;
    struct location location;
    bool is_listed; /* it has a list of locations, of which this is the one for the address */
};

/* How a caller can work out again what it gave in a call. */
struct given {
    uint64_t key; /* the number of a register, or of a DW_OP_GNU_parameter_ref */
    struct location value;
};

/* What a function declares at one of its addresses. */
struct scope {
    const char *unit;
    const struct declaration *variables; /* innermost first */
    size_t count;
    struct location frame_base;
    const char *function;
    bool may_call_itself_last; /* by tail calls, so that its caller's values may not be its own */
    /* Of the call that ends just after the address, if there is one. */
    const char *callee;
    const struct given *given;
    size_t given_count;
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
