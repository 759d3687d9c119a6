/* variable.c: from what the user typed to a symbol, and from that to a run-time address. */
#include "model/state/state.h"
#include "util/fail.h"
#include "util/text.h"

#include <inttypes.h>

/* Cuts "MARK NUMBER" off the end, if it is there. C++ names have colons of their own. */
static bool cut_number(char *text, char mark, bool (*to_number)(const char *, uint64_t *),
                       uint64_t *number)
{
    char *last = strrchr(text, mark);
    if (!last || last == text || !to_number(g_strchug(last + 1), number))
        return false;
    *last = 0;
    g_strchomp(text);
    return true;
}

static const ff_match *match_at(const GArray *matches, guint index)
{
    return &g_array_index(matches, ff_match, index);
}

static bool has_module(const GArray *matches, const ff_module *module)
{
    for (guint i = 0; i < matches->len; i++)
        if (match_at(matches, i)->module == module)
            return true;
    return false;
}

/* Within a module, a variable of that very name hides the static ones of functions. */
static ff_status find_symbols(const struct view *view, struct variable *variable, ff_error *error)
{
    ff_status status =
        symbolizer_find(view->symbols, variable->name, VARIABLE_KINDS, &variable->matches, error);
    if (status != FF_OK && status != FF_ERR_ARGUMENT)
        return status;
    if (!variable->matches)
        variable->matches = g_array_new(FALSE, FALSE, sizeof(ff_match));
    const ff_module *module;
    for (uint32_t i = 0; (module = ff_trace_module(view->trace, i)); i++)
        if (!has_module(variable->matches, module))
            add_static_locals(view, module, variable->name, variable->matches);
    return variable->matches->len ? FF_OK : status;
}

static ff_status parse(const struct view *view, const char *text, struct variable *variable,
                       ff_error *error)
{
    variable->name = g_strstrip(g_strdup(text));
    if (cut_number(variable->name, ':', text_to_size, &variable->size) && !variable->size)
        return FAIL(error, FF_ERR_ARGUMENT, "the size in '%s' must be at least 1", text);
    cut_number(variable->name, '+', text_to_number, &variable->offset);
    if (!g_ascii_isdigit(variable->name[0]))
        return find_symbols(view, variable, error);
    uint64_t address;
    if (!text_to_number(variable->name, &address))
        return FAIL(error, FF_ERR_ARGUMENT,
                    "'%s' is not an address such as 0x404010, or 0x404010:8 with a size", text);
    variable->offset += address;
    return FF_OK;
}

static void variable_free(void *data)
{
    struct variable *variable = data;
    g_free(variable->name);
    g_clear_pointer(&variable->matches, g_array_unref);
    g_free(variable);
}

ff_status state_parse_variable(ff_state *state, const char *text, const struct variable **variable,
                               ff_error *error)
{
    if (!state->variables)
        state->variables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, variable_free);
    struct variable *parsed = g_hash_table_lookup(state->variables, text);
    if (!parsed) {
        parsed = g_new0(struct variable, 1);
        parsed->status = parse(state->history->view, text, parsed, &parsed->error);
        g_hash_table_insert(state->variables, g_strdup(text), parsed);
    }
    *variable = parsed;
    return parsed->status == FF_OK ? FF_OK : FAIL(error, parsed->status, "%s", parsed->error.text);
}

const ff_image *variable_home(const struct view *view, const struct variable *variable,
                              const ff_image *usual)
{
    const ff_image *home = NULL;
    const ff_mapping *mapping;
    const struct selection *selection = &view->selection;
    g_autoptr(GPtrArray) lineage = image_lineage(usual);
    for (uint32_t i = 0; variable->matches && (mapping = ff_trace_mapping(view->trace, i)); i++) {
        if (!has_module(variable->matches, mapping->module))
            continue;
        if (g_ptr_array_find(lineage, image_space(mapping->image), NULL))
            return usual;
        if (!home && (mapping->image->pid == usual->pid || (!selection->pid && !selection->tid)))
            home = mapping->image;
    }
    return home ? home : usual;
}

/* The executable's own symbols hide those of libraries, as they do for the loader. Then come the
 * modules that are loaded, the one unloaded last, and the one that will be loaded first. */
static uint64_t distance(const ff_state *state, const struct loaded_module *loaded)
{
    if (loaded == state->modules->executable)
        return 0;
    if (module_is_loaded(loaded, state->now))
        return 1;
    if (loaded->unloaded <= state->now)
        return 2 + state->now - loaded->unloaded;
    return 2 + loaded->loaded;
}

GArray *variable_candidates(const ff_state *state, const struct variable *variable)
{
    const GArray *matches = variable->matches;
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(struct loaded_symbol));
    uint64_t least = UINT64_MAX;
    for (guint m = 0; m < state->modules->loads->len; m++) {
        const struct loaded_module *loaded = modules_at(state->modules, m);
        if (distance(state, loaded) > least || !has_module(matches, loaded->module))
            continue;
        if (distance(state, loaded) < least)
            g_array_set_size(candidates, 0);
        least = distance(state, loaded);
        for (guint i = 0; i < matches->len; i++)
            if (match_at(matches, i)->module == loaded->module)
                g_array_append_vals(
                    candidates, &(struct loaded_symbol){loaded, match_at(matches, i)->symbol}, 1);
    }
    return candidates;
}

static ff_status refuse_ambiguous(const char *name, const GArray *candidates, ff_error *error)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < candidates->len; i++) {
        const struct loaded_symbol *candidate = &g_array_index(candidates, struct loaded_symbol, i);
        g_string_append_printf(list, "%s0x%" PRIx64 ":%" PRIu64 " (%s in %s)", i ? ", " : "",
                               candidate->loaded->bias + candidate->symbol->address,
                               candidate->symbol->size, candidate->symbol->name,
                               module_name(candidate->loaded->module));
    }
    return FAIL(error, FF_ERR_ARGUMENT, "'%s' is ambiguous; give FILE::NAME, or one of %s", name,
                list->str);
}

/* The position of the system call that a change at `when` lies inside. */
static uint64_t position_of_call(moment when)
{
    return when == MOMENT_NEVER ? FF_POSITION_END : MAX(moment_position(when), 1) - 1;
}

/* Its block is looked up while it still exists, which ends with its thread too. */
static bool locate_thread_local(ff_state *state, const struct loaded_symbol *variable,
                                ff_range *range)
{
    const struct life *life = &state->history->lives.threads[state->thread->index];
    moment now = state->now;
    if (state->thread->tid != state->thread->image->pid)
        range->until = MIN(range->until, position_of_call(life->end));
    state->now = moment_position(now) > range->until ? moment_before(range->until) : now;
    if (count_until(life->pauses, state->now) % 2 && count_until(life->pauses, state->now) > 1)
        state->now =
            g_array_index(life->pauses, moment, count_until(life->pauses, state->now) - 1) - 1;
    bool found =
        state_thread_local(state, variable->loaded, variable->symbol->address, &range->address);
    state->now = now;
    return found;
}

static ff_status locate_symbol(ff_state *state, const struct variable *variable,
                               const GArray *candidates, ff_range *range, ff_error *error)
{
    if (candidates->len == 0)
        return FAIL(error, FF_ERR_ARGUMENT, "process %d has no '%s'; choose another with --pid",
                    state->thread->image->pid, variable->name);
    if (candidates->len > 1)
        return refuse_ambiguous(variable->name, candidates, error);
    const struct loaded_symbol *only = &g_array_index(candidates, struct loaded_symbol, 0);
    *range = (ff_range){.address = only->loaded->bias + only->symbol->address,
                        .from = moment_position(only->loaded->loaded),
                        .until = position_of_call(only->loaded->unloaded)};
    if (only->symbol->kind == FF_SYMBOL_TLS && !locate_thread_local(state, only, range))
        return state_lacks(state, error,
                           "cannot find where thread %d keeps the thread-local '%s' at this "
                           "position; that takes --level full, the unchanged program, and a thread "
                           "that has used it",
                           state->thread->tid, variable->name);
    range->size = only->symbol->size;
    return FF_OK;
}

ff_status variable_range(ff_state *state, const struct variable *variable, const GArray *candidates,
                         ff_range *range, ff_error *error)
{
    ff_range whole = {.until = FF_POSITION_END};
    *range = whole;
    ff_status status =
        candidates ? locate_symbol(state, variable, candidates, &whole, error) : FF_OK;
    if (status != FF_OK)
        return status;
    uint64_t address = whole.address + variable->offset;
    uint64_t rest = whole.size > variable->offset ? whole.size - variable->offset : 1;
    uint64_t size = variable->size ? variable->size : rest, position = ff_state_position(state);
    if (address + size <= address)
        return FAIL(error, FF_ERR_ARGUMENT, "that range runs past the end of the address space");
    *range = (ff_range){address, size, whole.from, whole.until};
    if (position < range->from)
        return state_lacks(state, error, "'%s' exists only from position %" PRIu64 " on",
                           variable->name, range->from);
    if (position > range->until)
        return state_lacks(state, error, "'%s' ceased to exist at position %" PRIu64,
                           variable->name, range->until);
    return FF_OK;
}
