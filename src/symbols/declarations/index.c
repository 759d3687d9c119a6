/* index.c: find a module's types and globals by name or address, after one pass over its entries.
 */
#include "symbols/declarations/reader.h"

#include <string.h>

struct index {
    GHashTable *named[NAME_SPACES]; /* to a list of struct indexed */
    GHashTable *variables[2];       /* by address, and by offset in the thread-local block */
    GHashTable *whole_names;        /* by the entry's address, where they are more than its name */
};

void index_free(struct index *index)
{
    if (!index)
        return;
    for (unsigned space = 0; space < NAME_SPACES; space++)
        g_hash_table_unref(index->named[space]);
    g_hash_table_unref(index->variables[false]);
    g_hash_table_unref(index->variables[true]);
    g_hash_table_unref(index->whole_names);
    g_free(index);
}

static struct indexed *add(struct reader *reader, GHashTable *table, const void *key,
                           Dwarf_Die *entry)
{
    struct indexed *added = reader_keep(reader, g_new(struct indexed, 1));
    *added = (struct indexed){.entry = *entry, .next = g_hash_table_lookup(table, key)};
    g_hash_table_insert(table, (void *)key, added);
    return added;
}

/* A definition outside its namespace or class takes the name of its declaration. */
static const char *name_in(struct reader *reader, const char *outer, Dwarf_Die *entry)
{
    GHashTable *whole_names = reader->index->whole_names;
    const char *name = dwarf_diename(entry);
    Dwarf_Die declared;
    char *whole = NULL;
    if (entry_reference(entry, DW_AT_specification, &declared))
        whole = g_hash_table_lookup(whole_names, declared.addr);
    if (!whole && name && outer) {
        g_autofree char *joined = g_strconcat(outer, "::", name, NULL);
        whole = g_string_chunk_insert_const(reader->info->strings, joined);
    }
    if (whole)
        g_hash_table_insert(whole_names, entry->addr, whole);
    return whole ? whole : name;
}

/* A function's static variable goes by FUNCTION::NAME. */
static void add_variable(struct reader *reader, Dwarf_Die *entry, const char *outer,
                         const char *function)
{
    uint64_t address;
    bool is_thread_local, is_fixed = read_fixed_address(entry, &address, &is_thread_local);
    if (is_fixed)
        add(reader, reader->index->variables[is_thread_local], GSIZE_TO_POINTER(address), entry);
    const char *name =
        function && !is_fixed ? NULL : name_in(reader, function ? function : outer, entry);
    if (name)
        add(reader, reader->index->named[NAMES_OF_VALUES], name, entry);
}

static void add_enum_values(struct reader *reader, Dwarf_Die *enumeration, const char *outer)
{
    FOR_EACH_CHILD (child, enumeration) {
        const char *name = name_in(reader, outer, child);
        if (name)
            add(reader, reader->index->named[NAMES_OF_VALUES], name, child)->enumeration =
                *enumeration;
    }
}

/* `outer` is the namespace or class. It and `function` may be NULL. */
static void add_children(struct reader *reader, Dwarf_Die *parent, const char *outer,
                         const char *function, unsigned depth)
{
    GHashTable **named = reader->index->named;
    const char *name;
    if (depth == DEEPEST_ENTRY)
        return;
    FOR_EACH_CHILD (child, parent) {
        int tag = dwarf_tag(child);
        bool is_declared = dwarf_hasattr(child, DW_AT_declaration);
        if (tag == DW_TAG_variable || (tag == DW_TAG_member && is_declared)) {
            add_variable(reader, child, outer, function);
        } else if ((tag == DW_TAG_subprogram && !is_declared) || tag == DW_TAG_lexical_block) {
            name = tag == DW_TAG_subprogram ? dwarf_diename(child) : function;
            add_children(reader, child, NULL, name ? name : "", depth + 1);
        } else if (tag == DW_TAG_namespace) {
            name = name_in(reader, outer, child);
            add_children(reader, child, name ? name : outer, NULL, depth + 1);
        } else if (tag == DW_TAG_typedef && (name = name_in(reader, outer, child))) {
            add(reader, named[NAMES_OF_TYPEDEFS], name, child);
        } else if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
                   tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type) {
            name = name_in(reader, outer, child);
            if (name && !is_declared)
                add(reader, named[NAMES_OF_TAGS], name, child);
            if (tag == DW_TAG_enumeration_type)
                add_enum_values(reader, child,
                                dwarf_hasattr(child, DW_AT_enum_class) ? name : outer);
            else if (!entry_is_c(child))
                add_children(reader, child, name, NULL, depth + 1);
        }
    }
}

static void add_units(struct reader *reader, Dwarf *dwarf)
{
    uint8_t type;
    Dwarf_Die unit, split;
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, &type, &unit, &split) == 0;)
        add_children(reader, type == DW_UT_skeleton && split.cu ? &split : &unit, NULL, NULL, 0);
}

static struct index *index_of(struct reader *reader)
{
    if (reader->index)
        return reader->index;
    struct index *index = reader->index = g_new(struct index, 1);
    for (unsigned space = 0; space < NAME_SPACES; space++)
        index->named[space] = g_hash_table_new(g_str_hash, g_str_equal);
    index->variables[false] = g_hash_table_new(NULL, NULL);
    index->variables[true] = g_hash_table_new(NULL, NULL);
    index->whole_names = g_hash_table_new(NULL, NULL);
    add_units(reader, reader->info->common_dwarf);
    add_units(reader, reader->info->dwarf);
    return index;
}

const struct indexed *index_find(struct reader *reader, enum name_space space, const char *name,
                                 const char *unit)
{
    const struct indexed *best = NULL;
    unsigned best_rank = 0;
    for (const struct indexed *found =
             name ? g_hash_table_lookup(index_of(reader)->named[space], name) : NULL;
         found; found = found->next) {
        Dwarf_Die entry = found->entry;
        unsigned rank = 2 * !dwarf_hasattr(&entry, DW_AT_declaration) +
                        (unit && strcmp(entry_unit_name(&entry), unit) == 0);
        if (rank >= best_rank) {
            best = found;
            best_rank = rank;
        }
    }
    return best;
}

const struct indexed *index_variable_at(struct reader *reader, uint64_t address,
                                        bool is_thread_local)
{
    return g_hash_table_lookup(index_of(reader)->variables[is_thread_local],
                               GSIZE_TO_POINTER(address));
}

const char *index_whole_name(struct reader *reader, Dwarf_Die *entry)
{
    const char *whole =
        entry_is_c(entry) ? NULL : g_hash_table_lookup(index_of(reader)->whole_names, entry->addr);
    return whole ? whole : dwarf_diename(entry);
}
