/* inlines.c: which inlined functions an address lies in.
 *
 * libdw's dwarf_getscopes() searches a whole unit for each address. Here a unit is read once, into
 * ranges sorted by address, each of which leads outwards through its callers. */
#include "symbols/debug_info.h"
#include "symbols/demangle.h"

#include <dwarf.h>

enum { DEEPEST_NESTING = 1024 }; /* of entries; bounds the recursion on a damaged file */

struct inlined_range {
    uint64_t start;
    struct inlined_call *call;
};

struct unit_scopes {
    bool is_missing; /* its .dwo file */
    GPtrArray *calls;
    GArray *ranges; /* by address; at one address, outermost first */
};

static void unit_scopes_free(void *element)
{
    struct unit_scopes *scopes = element;
    g_ptr_array_unref(scopes->calls);
    g_array_unref(scopes->ranges);
    g_free(scopes);
}

static struct inlined_call *add_call(struct unit_scopes *scopes, Dwarf_Die *entry,
                                     struct inlined_call *outer)
{
    struct inlined_range range = {.call = g_new(struct inlined_call, 1)};
    *range.call = (struct inlined_call){.outer = outer, .entry = *entry};
    g_ptr_array_add(scopes->calls, range.call);
    Dwarf_Addr base, end;
    for (ptrdiff_t offset = 0;
         (offset = dwarf_ranges(entry, offset, &base, &range.start, &end)) > 0;)
        if (range.start < end)
            g_array_append_val(scopes->ranges, range);
    return range.call;
}

/* Linkers put the functions that they drop at address 0, from where their parts reach into others.
 */
static bool was_dropped(Dwarf_Die *function)
{
    Dwarf_Addr start;
    return dwarf_lowpc(function, &start) == 0 && start == 0;
}

// NOLINTNEXTLINE(misc-no-recursion): the entries are a tree
static void read_children(struct unit_scopes *scopes, Dwarf_Die *parent, struct inlined_call *outer,
                          unsigned depth)
{
    Dwarf_Die entry;
    if (depth == DEEPEST_NESTING || dwarf_child(parent, &entry) != 0)
        return;
    do {
        int tag = dwarf_tag(&entry);
        if (tag == DW_TAG_inlined_subroutine)
            read_children(scopes, &entry, add_call(scopes, &entry, outer), depth + 1);
        else if (tag != DW_TAG_subprogram)
            read_children(scopes, &entry, outer, depth + 1);
        else if (!was_dropped(&entry))
            read_children(scopes, &entry, NULL, depth + 1);
    } while (dwarf_siblingof(&entry, &entry) == 0);
}

static int compare_starts(const void *left, const void *right)
{
    const struct inlined_range *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static const struct unit_scopes *scopes_of(struct debug_info *info, Dwarf_Die *unit)
{
    if (!info->scopes)
        info->scopes = g_hash_table_new_full(NULL, NULL, NULL, unit_scopes_free);
    struct unit_scopes *scopes = g_hash_table_lookup(info->scopes, unit->cu);
    if (scopes)
        return scopes;
    uint8_t type = 0;
    Dwarf_Die split = {0};
    dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
    scopes = g_new(struct unit_scopes, 1);
    *scopes = (struct unit_scopes){type == DW_UT_skeleton && !split.cu,
                                   g_ptr_array_new_with_free_func(g_free),
                                   g_array_new(FALSE, FALSE, sizeof(struct inlined_range))};
    read_children(scopes, type == DW_UT_skeleton && split.cu ? &split : unit, NULL, 0);
    g_array_sort(scopes->ranges, compare_starts); /* it is stable */
    g_hash_table_insert(info->scopes, unit->cu, scopes);
    return scopes;
}

static const char *text_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

/* The attribute may come from another unit. Unlike dwarf_decl_file(), this takes clang's file 0. */
static const char *defining_file(struct debug_info *info, Dwarf_Die *unit, Dwarf_Die *entry)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file;
    Dwarf_Die home;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr_integrate(entry, DW_AT_decl_file, &attribute), &file) != 0 ||
        !dwarf_cu_die(attribute.cu, &home, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&home, &files, NULL) != 0)
        return NULL;
    return debug_info_path(info, unit, dwarf_filesrc(files, file, NULL, NULL));
}

static void describe(struct debug_info *info, Dwarf_Die *unit, struct inlined_call *call)
{
    const char *symbol = text_of(&call->entry, DW_AT_linkage_name);
    symbol = symbol ? symbol : text_of(&call->entry, DW_AT_MIPS_linkage_name);
    const char *plain = text_of(&call->entry, DW_AT_name);
    /* In C, a linkage name is only an alias, such as glibc's __GI_strlen. */
    g_autofree char *name = symbol && (is_mangled(symbol) || !plain)
                                ? demangle(symbol, true)
                                : g_strdup(plain ? plain : "[inlined]");
    call->name = g_string_chunk_insert_const(info->strings, name);
    call->symbol = symbol && is_mangled(symbol) ? symbol : call->name;
    call->file = defining_file(info, unit, &call->entry);

    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(&call->entry, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr(&call->entry, DW_AT_call_line, &attribute), &line) != 0 ||
        dwarf_getsrcfiles(unit, &files, NULL) != 0 || line == 0)
        return;
    const char *path = debug_info_path(info, unit, dwarf_filesrc(files, file, NULL, NULL));
    call->call = (ff_source_line){path, path ? (unsigned)line : 0};
}

const struct inlined_call *debug_info_inlined(struct debug_info *info, uint64_t address,
                                              enum gap *gap)
{
    Dwarf_Die *unit = debug_info_unit(info, address);
    if (!unit)
        return NULL;
    const struct unit_scopes *scopes = scopes_of(info, unit);
    if (scopes->is_missing)
        *gap = GAP_SPLIT_PART;
    const struct inlined_range *ranges = (const struct inlined_range *)scopes->ranges->data;
    size_t low = 0;
    for (size_t high = scopes->ranges->len; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (ranges[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    /* Ranges nest, so the last to have started is the answer, or lies within it. */
    struct inlined_call *innermost = low ? ranges[low - 1].call : NULL;
    while (innermost && dwarf_haspc(&innermost->entry, address) != 1)
        innermost = innermost->outer;
    for (struct inlined_call *call = innermost; call && !call->name; call = call->outer)
        describe(info, unit, call);
    return innermost;
}
