/* reader.h: what has been read of one module's declarations. Private to this folder.
 *
 * All that takes a reader runs under the symbolizer's debug_lock. */
#pragma once

#include "symbols/declarations/location.h"
#include "symbols/declarations/types.h"
#include "symbols/modules.h"

#include <dwarf.h>

enum { DEEPEST_ENTRY = 128 }; /* bounds each recursion on a damaged file */

struct reader {
    ff_symbolizer *symbols;
    struct debug_info *info;
    GPtrArray *owned;         /* for g_free */
    GHashTable *types;        /* by their entry's address */
    GHashTable *declarations; /* of globals, likewise */
    GHashTable *scopes;       /* by the address of code */
    struct index *index;      /* made on first use */
};

#define FOR_EACH_CHILD(child, parent)                                                              \
    for (Dwarf_Die child##_room, *(child) = first_child(parent, &child##_room); (child);           \
         (child) = next_sibling(child))

static inline Dwarf_Die *first_child(Dwarf_Die *parent, Dwarf_Die *child)
{
    return dwarf_child(parent, child) == 0 ? child : NULL;
}

static inline Dwarf_Die *next_sibling(Dwarf_Die *entry)
{
    return dwarf_siblingof(entry, entry) == 0 ? entry : NULL;
}

/* ---- reader.c ---- */

/* Takes the lock. NULL, without it, if the module has no debug information. */
struct reader *reader_lock(ff_symbolizer *symbols, const ff_module *module);
void reader_unlock(struct reader *reader);
typedef struct reader locked_reader; /* for g_autoptr */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(locked_reader, reader_unlock)

/* Takes over memory from g_malloc, and returns it. */
void *reader_keep(struct reader *reader, void *memory);

/* An entry's attributes, or those of the entry that it is a copy or a definition of. */
const char *entry_text(Dwarf_Die *entry, unsigned attribute);
uint64_t entry_number(Dwarf_Die *entry, unsigned attribute, uint64_t otherwise);
Dwarf_Die *entry_reference(Dwarf_Die *entry, unsigned attribute, Dwarf_Die *result); /* or NULL */
bool attribute_number(Dwarf_Attribute *attribute, uint64_t *number); /* accepts NULL */

const char *entry_unit_name(Dwarf_Die *entry); /* "" if it has none */
bool entry_is_c(Dwarf_Die *entry);
bool entry_is_cxx(Dwarf_Die *entry);

/* ---- read_type.c ---- */

const struct type *read_type(struct reader *reader, Dwarf_Die *entry); /* NULL stands for void */
/* That of a variable, a function's result or a pointer's target. */
const struct type *read_type_of(struct reader *reader, Dwarf_Die *entry);

/* ---- nontrivial.c ---- */

/* Whether its own functions make a C++ class be passed by a hidden reference. */
bool class_is_nontrivial(Dwarf_Die *class);

/* ---- read_location.c ---- */

/* Where a variable is when the code at `address` is about to run. */
struct location read_variable_location(struct reader *reader, Dwarf_Die *variable,
                                       const struct type *type, uint64_t address, bool *is_listed);
struct location read_expression(struct reader *reader, Dwarf_Die *entry, unsigned attribute,
                                uint64_t address);
/* False unless a variable lies in one piece at an address, or at an offset in each thread's block.
 */
bool read_fixed_address(Dwarf_Die *variable, uint64_t *address, bool *is_thread_local);

/* ---- index.c: each returns NULL if there is none ---- */

enum name_space { NAMES_OF_VALUES, NAMES_OF_TAGS, NAMES_OF_TYPEDEFS, NAME_SPACES };

struct indexed {
    Dwarf_Die entry;
    Dwarf_Die enumeration; /* that it is a value of */
    const struct indexed *next;
};

const struct indexed *index_find(struct reader *reader, enum name_space space, const char *name,
                                 const char *unit);
const struct indexed *index_variable_at(struct reader *reader, uint64_t address,
                                        bool is_thread_local);
/* The name of a type or an enum's value, with its namespaces and classes. */
const char *index_whole_name(struct reader *reader, Dwarf_Die *entry);
void index_free(struct index *index); /* accepts NULL */
