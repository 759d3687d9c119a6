/* declarations.c: read the variables of scopes, the parameters of functions, and globals. */
#include "symbols/declarations/declarations.h"

#include "symbols/declarations/reader.h"
#include "util/order.h"

#include <stdlib.h>
#include <string.h>

/* The entry of the source that an inlined or optimized copy stands for. */
static Dwarf_Die source_entry(Dwarf_Die entry)
{
    Dwarf_Attribute origin;
    for (unsigned depth = 0; depth < DEEPEST_ENTRY; depth++)
        if (!dwarf_formref_die(dwarf_attr(&entry, DW_AT_abstract_origin, &origin), &entry))
            break;
    return entry;
}

static const char *unit_of(const Dwarf_Die *entry)
{
    Dwarf_Die source = source_entry(*entry);
    return entry_unit_name(&source);
}

static struct declaration read_declaration(struct reader *reader, Dwarf_Die *entry,
                                           const char *function, uint64_t address)
{
    struct declaration read = {dwarf_diename(entry), function, unit_of(entry),
                               .type = read_type_of(reader, entry)};
    read.location = read_variable_location(reader, entry, read.type, address, &read.is_listed);
    return read;
}

static void keep_variables(struct reader *reader, struct scope *scope, GArray *variables,
                           Dwarf_Die *function, uint64_t address)
{
    scope->unit = unit_of(function);
    scope->frame_base = read_expression(reader, function, DW_AT_frame_base, address);
    scope->function = dwarf_diename(function);
    scope->count = variables->len;
    scope->variables = reader_keep(reader, g_array_free(variables, FALSE));
}

/* ---- Functions ---- */

typedef bool entry_test(Dwarf_Die *entry, uint64_t wanted);

/* Searches all that lies below the parent. */
static bool find_within(Dwarf_Die *parent, entry_test *fits, uint64_t wanted, unsigned depth,
                        Dwarf_Die *found)
{
    FOR_EACH_CHILD (child, parent) {
        if (fits(child, wanted)) {
            *found = *child;
            return true;
        }
        if (depth < DEEPEST_ENTRY && find_within(child, fits, wanted, depth + 1, found))
            return true;
    }
    return false;
}

static bool is_function_at(Dwarf_Die *entry, uint64_t address)
{
    Dwarf_Addr start; /* linkers put dropped code at 0 */
    return dwarf_tag(entry) == DW_TAG_subprogram && dwarf_haspc(entry, address) == 1 &&
           (dwarf_lowpc(entry, &start) != 0 || start);
}

static bool is_inlined_copy(Dwarf_Die *entry, uint64_t source)
{
    return dwarf_tag(entry) == DW_TAG_inlined_subroutine &&
           (uintptr_t)source_entry(*entry).addr == source;
}

static bool find_function(struct reader *reader, uint64_t address, Dwarf_Die *function)
{
    Dwarf_Die *unit = debug_info_unit(reader->info, address), split = {0};
    uint8_t type = 0;
    if (!unit || dwarf_srclang(unit) == DW_LANG_Mips_Assembler)
        return false;
    dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
    return find_within(type == DW_UT_skeleton && split.cu ? &split : unit, is_function_at, address,
                       0, function);
}

static void add_variables(struct reader *reader, Dwarf_Die *block, const char *function,
                          uint64_t address, unsigned depth, GArray *variables)
{
    if (depth == DEEPEST_ENTRY)
        return;
    FOR_EACH_CHILD (child, block) {
        int tag = dwarf_tag(child);
        if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
            dwarf_haspc(child, address) == 1)
            add_variables(reader, child,
                          tag == DW_TAG_lexical_block ? function : dwarf_diename(child), address,
                          depth + 1, variables);
    }
    FOR_EACH_CHILD (child, block) {
        int tag = dwarf_tag(child);
        if ((tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) && dwarf_diename(child) &&
            !dwarf_hasattr(child, DW_AT_declaration)) {
            struct declaration variable = read_declaration(reader, child, function, address);
            g_array_append_val(variables, variable);
        }
    }
}

/* ---- Calls, in DWARF 5's spelling or in the older one of GNU ---- */

static bool is_call(Dwarf_Die *entry)
{
    return dwarf_tag(entry) == DW_TAG_call_site || dwarf_tag(entry) == DW_TAG_GNU_call_site;
}

static unsigned spelling(Dwarf_Die *entry, unsigned standard, unsigned older)
{
    return dwarf_hasattr(entry, standard) ? standard : older;
}

static Dwarf_Die *find_callee(Dwarf_Die *call, Dwarf_Die *callee)
{
    return entry_reference(call, spelling(call, DW_AT_call_origin, DW_AT_abstract_origin), callee);
}

static bool is_call_before(Dwarf_Die *entry, uint64_t return_address)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr address;
    return is_call(entry) &&
           dwarf_formaddr(
               dwarf_attr(entry, spelling(entry, DW_AT_call_return_pc, DW_AT_low_pc), &attribute),
               &address) == 0 &&
           address == return_address;
}

static bool is_tail_call_within_unit(Dwarf_Die *entry, G_GNUC_UNUSED uint64_t unused)
{
    Dwarf_Die callee;
    return is_call(entry) &&
           dwarf_hasattr(entry, spelling(entry, DW_AT_call_tail_call, DW_AT_GNU_tail_call)) &&
           !(find_callee(entry, &callee) && dwarf_hasattr(&callee, DW_AT_declaration));
}

static void read_calls(struct reader *reader, Dwarf_Die *function, uint64_t address,
                       struct scope *scope)
{
    Dwarf_Die call, other;
    scope->may_call_itself_last = find_within(function, is_tail_call_within_unit, 0, 0, &call);
    if (!find_within(function, is_call_before, address + 1, 0, &call) ||
        !find_callee(&call, &other))
        return;
    scope->callee = dwarf_diename(&other);
    GArray *values = g_array_new(FALSE, FALSE, sizeof(struct given));
    FOR_EACH_CHILD (child, &call) {
        struct location place = read_expression(reader, child, DW_AT_location, 0);
        struct given given = {
            place.count == 1 ? (uint64_t)place.operations->atom - DW_OP_reg0 : UINT32_MAX,
            read_expression(reader, child,
                            spelling(child, DW_AT_call_value, DW_AT_GNU_call_site_value), 0)};
        if (entry_reference(child, spelling(child, DW_AT_call_parameter, DW_AT_abstract_origin),
                            &other) &&
            !place.count)
            given.key = (uintptr_t)other.addr;
        g_array_append_val(values, given);
    }
    scope->given_count = values->len;
    scope->given = reader_keep(reader, g_array_free(values, FALSE));
}

/* ---- Scopes and prototypes ---- */

const struct scope *scope_at(ff_symbolizer *symbols, const ff_module *module, uint64_t address)
{
    g_autoptr(locked_reader) reader = reader_lock(symbols, module);
    struct scope *scope = NULL;
    Dwarf_Die function;
    if (!reader || g_hash_table_lookup_extended(reader->scopes, GSIZE_TO_POINTER(address), NULL,
                                                (void **)&scope))
        return scope;
    if (find_function(reader, address, &function)) {
        GArray *variables = g_array_new(FALSE, FALSE, sizeof(struct declaration));
        add_variables(reader, &function, dwarf_diename(&function), address, 0, variables);
        scope = g_new0(struct scope, 1);
        read_calls(reader, &function, address, scope);
        keep_variables(reader, scope, variables, &function, address);
    }
    g_hash_table_insert(reader->scopes, GSIZE_TO_POINTER(address), scope);
    return scope;
}

struct parameter {
    const char *source; /* the address of its entry in the function's source, which orders them */
    Dwarf_Die entry;
};

static void add_parameter(Dwarf_Die *entry, GArray *parameters)
{
    struct parameter parameter = {source_entry(*entry).addr, *entry};
    for (guint i = 0; i < parameters->len; i++)
        if (g_array_index(parameters, struct parameter, i).source == parameter.source)
            return;
    if (dwarf_tag(entry) == DW_TAG_formal_parameter)
        g_array_append_val(parameters, parameter);
}

/* gcc's copies of a function have a template's pack of parameters anew, and with no origin. */
static void add_parameters(Dwarf_Die *function, bool is_source, GArray *parameters)
{
    FOR_EACH_CHILD (child, function) {
        add_parameter(child, parameters);
        if (dwarf_tag(child) == DW_TAG_GNU_formal_parameter_pack && !is_source)
            FOR_EACH_CHILD (packed, child)
                add_parameter(packed, parameters);
    }
}

static int compare_parameters(const void *left, const void *right)
{
    const struct parameter *a = left, *b = right;
    return compare_rising((uintptr_t)a->source, (uintptr_t)b->source);
}

static const char *producer_of(Dwarf_Die *entry)
{
    Dwarf_Die unit;
    const char *producer = entry_text(dwarf_diecu(entry, &unit, NULL, NULL), DW_AT_producer);
    return producer ? producer : "";
}

/* With gcc's -g1 or clang's -gline-tables-only, every function seems to take and return nothing. */
static bool has_only_lines(Dwarf_Die *function)
{
    return strstr(producer_of(function), " -g1") || !dwarf_hasattr(function, DW_AT_frame_base);
}

static void read_compiler(struct prototype *prototype, Dwarf_Die *source)
{
    const char *producer = producer_of(source), *clang = strstr(producer, "clang version ");
    if (!entry_is_c(source) && !entry_is_cxx(source))
        prototype->compiler = COMPILER_OTHER;
    else
        prototype->compiler = g_str_has_prefix(producer, "GNU") ? COMPILER_GCC : COMPILER_CLANG;
    prototype->clang_version = clang ? strtoul(clang + strlen("clang version "), NULL, 10) : 0;
}

const struct prototype *prototype_at(ff_symbolizer *symbols, const ff_module *module,
                                     uint64_t address)
{
    g_autoptr(locked_reader) reader = reader_lock(symbols, module);
    Dwarf_Die function;
    if (!reader || !find_function(reader, address, &function) || has_only_lines(&function))
        return NULL;
    Dwarf_Die source = source_entry(function), unit, copy;
    g_autoptr(GArray) parameters = g_array_new(FALSE, FALSE, sizeof(struct parameter));
    add_parameters(&function, false, parameters);
    add_parameters(&source, true, parameters);
    g_array_sort(parameters, compare_parameters);

    struct prototype *prototype = reader_keep(reader, g_new(struct prototype, 1));
    *prototype = (struct prototype){
        .result = read_type_of(reader, &function),
        .is_external = entry_number(&function, DW_AT_external, false),
        .is_inlined = source.addr != function.addr &&
                      find_within(dwarf_diecu(&function, &unit, NULL, NULL), is_inlined_copy,
                                  (uintptr_t)source.addr, 0, &copy),
        .is_unusual =
            entry_number(&function, DW_AT_calling_convention, DW_CC_normal) != DW_CC_normal,
    };
    read_compiler(prototype, &source);
    bool is_old_style = entry_is_c(&source) && !entry_number(&function, DW_AT_prototyped, false);
    GArray *variables = g_array_new(FALSE, FALSE, sizeof(struct declaration));
    for (guint i = 0; i < parameters->len; i++) {
        struct parameter *parameter = &g_array_index(parameters, struct parameter, i);
        struct declaration read = read_declaration(reader, &parameter->entry, NULL, address);
        /* Without a prototype, a float is passed as a double. */
        prototype->is_unusual |=
            is_old_style && read.type->kind == TYPE_FLOAT && read.type->size < 8;
        g_array_append_val(variables, read);
    }
    keep_variables(reader, &prototype->parameters, variables, &function, address);
    return prototype;
}

/* ---- Globals and types ---- */

static const struct declaration *read_global(struct reader *reader, const struct indexed *found)
{
    struct declaration *global =
        found ? g_hash_table_lookup(reader->declarations, found->entry.addr) : NULL;
    if (global || !found)
        return global;
    struct indexed entries = *found;
    global = g_new(struct declaration, 1);
    *global = read_declaration(reader, &entries.entry, NULL, 0);
    if (entries.enumeration.addr) {
        global->type = read_type(reader, &entries.enumeration);
        global->location =
            read_variable_location(reader, &entries.entry, global->type, 0, &global->is_listed);
    }
    g_hash_table_insert(reader->declarations, found->entry.addr, global);
    return global;
}

bool module_has_declarations(ff_symbolizer *symbols, const ff_module *module)
{
    g_autoptr(locked_reader) reader = reader_lock(symbols, module);
    return reader;
}

const struct declaration *declaration_of_symbol(ff_symbolizer *symbols, const ff_module *module,
                                                const ff_symbol *symbol)
{
    g_autoptr(locked_reader) reader = reader_lock(symbols, module);
    return reader ? read_global(reader, index_variable_at(reader, symbol->address,
                                                          symbol->kind == FF_SYMBOL_TLS))
                  : NULL;
}

const struct declaration *declaration_named(ff_symbolizer *symbols, const ff_module *module,
                                            const char *name, const char *unit)
{
    g_autoptr(locked_reader) reader = reader_lock(symbols, module);
    return reader ? read_global(reader, index_find(reader, NAMES_OF_VALUES, name, unit)) : NULL;
}

const struct type *type_named(ff_symbolizer *symbols, const ff_module *module, const char *name,
                              bool is_tag, const char *unit)
{
    g_autoptr(locked_reader) reader = reader_lock(symbols, module);
    if (!reader)
        return NULL;
    const struct indexed *found = is_tag ? NULL : index_find(reader, NAMES_OF_TYPEDEFS, name, unit);
    found = found ? found : index_find(reader, NAMES_OF_TAGS, name, unit);
    Dwarf_Die entry = found ? found->entry : (Dwarf_Die){0};
    return found ? read_type(reader, &entry) : NULL;
}
