#include "model/values/lookup.h"

#include "abi/general.h"
#include "util/fail.h"

#include <dwarf.h>
#include <string.h>

/* How far a search goes. Each returns FF_END if it finds nothing. */
enum reach { REACH_INNERMOST, REACH_OWN, REACH_ALL };

struct name {
    const char *whole; /* without a file or leading colons */
    const char *last;
    char *qualifier; /* a function, a namespace or a file; NULL if there is none */
    bool is_global, is_in_file;
};

static ff_symbolizer *symbols_of(const struct lookup *lookup)
{
    return lookup->state->modules->symbols;
}

static bool next_frame(struct locals *at, enum reach reach)
{
    while (locals_next_frame(at))
        if (reach == REACH_ALL || !module_is_system(at->frame.mapping->module))
            return true;
    return false;
}

/* The source file of the program's innermost function, or NULL. */
static const char *current_unit(struct lookup *lookup)
{
    struct locals at = {.machine = &lookup->machine};
    return next_frame(&at, REACH_OWN) ? at.frame.scope->unit : NULL;
}

/* ---- Locals ---- */

/* A function's thread-local variable is found by its symbol. */
static bool is_thread_local(const struct declaration *variable)
{
    struct location location = variable->location;
    return location.count && location.operations[location.count - 1].atom == DW_OP_form_tls_address;
}

static bool is_in_function(const struct declaration *variable, const char *qualifier)
{
    const char *colons = qualifier ? g_strrstr(qualifier, "::") : NULL;
    return !qualifier || g_strcmp0(variable->function, colons ? colons + 2 : qualifier) == 0;
}

static bool find_member_of_this(const struct locals *at, const struct declaration *this,
                                const char *name, struct value *value)
{
    uint64_t address;
    locals_value(&at->frame, this, value);
    bool is_known = value_read(value, sizeof address, &address);
    value_in_memory(at->machine, type_target(this->type), is_known ? address : 0, value);
    value->count = is_known;
    return value_member_named(value, name, value);
}

static bool find_in_frame(const struct locals *at, const struct name *name, struct value *value)
{
    const struct declaration *first = at->frame.scope->variables,
                             *end = first + at->frame.scope->count;
    for (const struct declaration *variable = first; variable < end; variable++) {
        if (strcmp(variable->name, name->last) == 0 && is_in_function(variable, name->qualifier) &&
            !is_thread_local(variable)) {
            locals_value(&at->frame, variable, value);
            return true;
        }
    }
    for (const struct declaration *variable = first; variable < end; variable++)
        if (!name->qualifier && strcmp(variable->name, "this") == 0 &&
            variable->type->kind == TYPE_POINTER &&
            find_member_of_this(at, variable, name->last, value))
            return true;
    return false;
}

static ff_status find_local(struct lookup *lookup, const struct name *name, enum reach reach,
                            struct value *value)
{
    struct locals at = {.machine = &lookup->machine};
    while (!name->is_global && next_frame(&at, reach)) {
        if (find_in_frame(&at, name, value)) {
            uint64_t top = at.frame.frame_address, bottom;
            if (!lookup->has_found && top &&
                activation_read(&at.frame, activation_register(&at.frame, DWARF_RSP), 8, &bottom))
                lookup->frame = (struct span){bottom - RED_ZONE, top - 8};
            return FF_OK;
        }
        if (reach == REACH_INNERMOST)
            break;
    }
    return FF_END;
}

/* ---- Globals ---- */

static const struct declaration *declaration_of(ff_symbolizer *symbols, const GArray *candidates,
                                                guint index)
{
    const struct loaded_symbol *candidate = &g_array_index(candidates, struct loaded_symbol, index);
    return declaration_of_symbol(symbols, candidate->loaded->module, candidate->symbol);
}

/* One that a library defines and the executable holds a copy of is only declared there. */
const struct type *lookup_symbol_type(ff_symbolizer *symbols, const GArray *candidates)
{
    if (candidates->len != 1)
        return NULL;
    const struct loaded_symbol *only = &g_array_index(candidates, struct loaded_symbol, 0);
    const struct declaration *declared = declaration_of(symbols, candidates, 0);
    g_autofree char *name = g_strndup(only->symbol->name, strcspn(only->symbol->name, "@"));
    if (!declared)
        declared = declaration_named(symbols, only->loaded->module, name, NULL);
    return declared && declared->type->size <= only->symbol->size ? declared->type : NULL;
}

static bool is_of_file(const struct declaration *declared, const char *file)
{
    if (!declared || !file || !g_str_has_suffix(declared->unit, file))
        return false;
    size_t start = strlen(declared->unit) - strlen(file);
    return start == 0 || declared->unit[start - 1] == '/';
}

/* Keeps those of the file, if there are any. */
static bool narrow_to_file(ff_symbolizer *symbols, GArray *candidates, const char *file)
{
    guint kept = 0;
    for (guint i = 0; i < candidates->len; i++)
        if (is_of_file(declaration_of(symbols, candidates, i), file))
            g_array_index(candidates, struct loaded_symbol, kept++) =
                g_array_index(candidates, struct loaded_symbol, i);
    if (kept)
        g_array_set_size(candidates, kept);
    return kept;
}

static bool is_own(ff_symbolizer *symbols, const GArray *candidates)
{
    return candidates->len == 1 &&
           !module_is_system(g_array_index(candidates, struct loaded_symbol, 0).loaded->module) &&
           declaration_of(symbols, candidates, 0);
}

static ff_status find_symbol(struct lookup *lookup, const struct name *name, enum reach reach,
                             struct value *value, ff_error *error)
{
    static struct type unknown = {.kind = TYPE_OPAQUE};
    ff_symbolizer *symbols = symbols_of(lookup);
    const struct variable *variable;
    if (state_parse_variable(lookup->state, name->whole, &variable, NULL) != FF_OK ||
        !variable->matches)
        return FF_END;
    g_autoptr(GArray) candidates = variable_candidates(lookup->state, variable);
    if (name->is_in_file && !narrow_to_file(symbols, candidates, name->qualifier))
        return FF_END;
    if (candidates->len > 1)
        narrow_to_file(symbols, candidates, current_unit(lookup));
    if (reach != REACH_ALL && !is_own(symbols, candidates))
        return FF_END;
    ff_range range;
    ff_status status = variable_range(lookup->state, variable, candidates, &range, error);
    if (!range.size)
        return status;
    if (!lookup->has_found) {
        lookup->global = range;
        lookup->life_status = status;
        lookup->life_error = error && status != FF_OK ? *error : (ff_error){{0}};
    }
    const struct type *type = lookup_symbol_type(symbols, candidates);
    value_in_memory(&lookup->machine, type ? type : &unknown, range.address, value);
    value->pieces->size = type && type->size ? type->size : range.size;
    return FF_OK;
}

static bool is_within_reach(const struct lookup *lookup, const struct loaded_module *loaded,
                            enum reach reach)
{
    return loaded->loaded <= lookup->state->now &&
           (reach == REACH_ALL || !module_is_system(loaded->module));
}

static bool is_split_or_constant(struct location location)
{
    uint8_t last = location.count ? location.operations[location.count - 1].atom : 0;
    return last == DW_OP_piece || last == DW_OP_implicit_value || last == DW_OP_stack_value;
}

/* What has no symbol: a value of an enum, or a variable that was optimized away or split. */
static ff_status find_declared(struct lookup *lookup, const struct name *name, enum reach reach,
                               struct value *value)
{
    const struct modules *modules = lookup->state->modules;
    const char *unit = name->is_in_file ? name->qualifier : current_unit(lookup);
    for (guint i = 0; i < modules->loads->len; i++) {
        const struct loaded_module *loaded = modules_at(modules, i);
        const struct declaration *declared =
            is_within_reach(lookup, loaded, reach)
                ? declaration_named(modules->symbols, loaded->module, name->whole, unit)
                : NULL;
        if (!declared || (name->is_in_file && !is_of_file(declared, unit)) ||
            (reach != REACH_ALL && !is_split_or_constant(declared->location)))
            continue;
        value_at_location(&(struct activation){&lookup->machine, .bias = loaded->bias},
                          declared->location, declared->type, value);
        return FF_OK;
    }
    return FF_END;
}

/* ---- The environment ---- */

static ff_status refuse_unknown(struct lookup *lookup, const char *text, const struct name *name,
                                ff_error *error)
{
    struct nearest nearest = {.wanted = name->last};
    struct locals at = {.machine = &lookup->machine};
    while (next_frame(&at, REACH_OWN))
        for (size_t i = 0; i < at.frame.scope->count; i++)
            nearest_offer(&nearest, at.frame.scope->variables[i].name);
    g_autofree char *hint = symbolizer_near_names(symbols_of(lookup), nearest, VARIABLE_KINDS);
    bool has_locals = lookup->state->history->view->summary->level == FF_LEVEL_FULL;
    return FAIL(error, FF_ERR_ARGUMENT, "the trace has no symbol named '%s', and %s%s", text,
                has_locals ? "no frame at this position has such a local"
                           : "locals need --level full or replay",
                hint);
}

static ff_status find_value(void *context, const char *text, struct value *value, ff_error *error)
{
    struct lookup *lookup = context;
    const char *colons = g_strrstr(text, "::");
    g_autofree char *qualifier = colons ? g_strndup(text, (size_t)(colons - text)) : NULL;
    struct name name = {text, colons ? colons + 2 : text, qualifier,
                        .is_in_file = qualifier && strchr(qualifier, '.')};
    name.is_global = name.is_in_file || g_str_has_prefix(text, "::");
    if (name.is_global)
        name.whole = strstr(text, "::") + 2;
    if (name.is_in_file)
        *strchrnul(qualifier, ':') = 0;
    ff_status status = find_local(lookup, &name, REACH_INNERMOST, value);
    for (enum reach reach = REACH_OWN; status == FF_END && reach <= REACH_ALL; reach++) {
        status = find_symbol(lookup, &name, reach, value, error);
        if (status == FF_END && reach == REACH_OWN)
            status = find_declared(lookup, &name, reach, value);
        if (status == FF_END)
            status = find_local(lookup, &name, reach, value);
    }
    if (status == FF_END)
        status = find_declared(lookup, &name, REACH_ALL, value);
    lookup->has_found |= status == FF_OK;
    if (status != FF_END)
        return status;
    return error ? refuse_unknown(lookup, text, &name, error) : FF_ERR_ARGUMENT;
}

static const struct type *find_type(void *context, const char *name, bool is_tag)
{
    struct lookup *lookup = context;
    const struct modules *modules = lookup->state->modules;
    const char *unit = current_unit(lookup);
    const struct type *type = NULL;
    for (enum reach reach = REACH_OWN; reach <= REACH_ALL; reach++)
        for (guint i = 0; !type && i < modules->loads->len; i++)
            if (is_within_reach(lookup, modules_at(modules, i), reach))
                type = type_named(modules->symbols, modules_at(modules, i)->module, name, is_tag,
                                  unit);
    return type;
}

void lookup_start(struct lookup *lookup, ff_state *state)
{
    *lookup = (struct lookup){{find_value, find_type, lookup, &lookup->machine},
                              .state = state,
                              .machine = machine_of_state(state)};
}

bool lookup_prefers_local(struct lookup *lookup, const struct variable *variable)
{
    g_autoptr(GArray) candidates = variable_candidates(lookup->state, variable);
    struct name name = {variable->name, .last = variable->name};
    struct value local;
    for (guint i = 0; i < candidates->len; i++) {
        const ff_module *module = g_array_index(candidates, struct loaded_symbol, i).loaded->module;
        if (!module_is_system(module) && !module_has_declarations(symbols_of(lookup), module))
            return false;
    }
    return !is_own(symbols_of(lookup), candidates) &&
           find_local(lookup, &name, REACH_OWN, &local) == FF_OK;
}
