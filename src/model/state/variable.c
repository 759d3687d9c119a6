/* variable.c: from what the user typed to a symbol, and from that to a run-time address. */
#include "model/state/variable.h"

#include "util/fail.h"
#include "util/text.h"

#include <inttypes.h>

/* Cuts "MARK NUMBER" off the end, if it is there. C++ names have colons of their own. */
static bool cut_number(char *text, char mark, bool (*parse)(const char *, uint64_t *),
                       uint64_t *number)
{
    char *last = strrchr(text, mark);
    if (!last || last == text || !parse(g_strchug(last + 1), number))
        return false;
    *last = 0;
    g_strchomp(text);
    return true;
}

ff_status variable_parse(const struct view *view, const char *text, struct variable *variable,
                         ff_error *error)
{
    *variable = (struct variable){.name = g_strstrip(g_strdup(text))};
    if (cut_number(variable->name, ':', text_to_size, &variable->size) && !variable->size)
        return FAIL(error, FF_ERR_ARGUMENT, "the size in '%s' must be at least 1", text);
    cut_number(variable->name, '+', text_to_number, &variable->offset);
    if (!g_ascii_isdigit(variable->name[0]))
        return symbolizer_find(view->symbols, variable->name,
                               FF_SYMBOL_KIND(FF_SYMBOL_OBJECT) | FF_SYMBOL_KIND(FF_SYMBOL_TLS),
                               &variable->matches, error);
    uint64_t address;
    if (!text_to_number(variable->name, &address))
        return FAIL(error, FF_ERR_ARGUMENT,
                    "'%s' is not an address such as 0x404010, or 0x404010:8 with a size", text);
    variable->offset += address;
    return FF_OK;
}

void variable_clear(struct variable *variable)
{
    g_clear_pointer(&variable->name, g_free);
    g_clear_pointer(&variable->matches, g_array_unref);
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

const ff_image *variable_home(const struct view *view, const struct variable *variable,
                              const ff_image *usual)
{
    const ff_image *home = NULL;
    const ff_mapping *mapping;
    const struct selection *selection = &view->selection;
    for (uint32_t i = 0; variable->matches && (mapping = ff_trace_mapping(view->trace, i)); i++) {
        if (!has_module(variable->matches, mapping->module))
            continue;
        if (image_has_mapping(usual, mapping))
            return usual;
        if (!home && (mapping->image->pid == usual->pid || (!selection->pid && !selection->tid)))
            home = mapping->image;
    }
    return home ? home : usual;
}

struct candidate {
    const struct loaded_module *loaded;
    const ff_symbol *symbol;
};

/* The executable's own symbols hide those of libraries, as they do for the loader. */
static GArray *candidates_in(const struct program *program, const GArray *matches)
{
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    bool is_own = program->executable && has_module(matches, program->executable->module);
    for (guint m = 0; m < program->modules->len; m++) {
        const struct loaded_module *loaded =
            &g_array_index(program->modules, struct loaded_module, m);
        for (guint i = 0; i < matches->len && (!is_own || loaded == program->executable); i++)
            if (match_at(matches, i)->module == loaded->module)
                g_array_append_vals(candidates,
                                    &(struct candidate){loaded, match_at(matches, i)->symbol}, 1);
    }
    return candidates;
}

static ff_status refuse_ambiguous(const char *name, const GArray *candidates, ff_error *error)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < candidates->len; i++) {
        const struct candidate *candidate = &g_array_index(candidates, struct candidate, i);
        g_string_append_printf(list, "%s0x%" PRIx64 ":%" PRIu64 " (%s in %s)", i ? ", " : "",
                               candidate->loaded->bias + candidate->symbol->address,
                               candidate->symbol->size, candidate->symbol->name,
                               module_name(candidate->loaded->module));
    }
    return FAIL(error, FF_ERR_ARGUMENT, "'%s' is ambiguous; give one of %s", name, list->str);
}

static ff_status locate_symbol(struct state *state, const struct variable *variable,
                               const ff_thread *thread, struct span *span, ff_error *error)
{
    g_autoptr(GArray) candidates = candidates_in(state->program, variable->matches);
    if (candidates->len == 0)
        return FAIL(error, FF_ERR_ARGUMENT, "process %d has no '%s'; choose another with --pid",
                    state->program->image->pid, variable->name);
    if (candidates->len > 1)
        return refuse_ambiguous(variable->name, candidates, error);
    const struct candidate *only = &g_array_index(candidates, struct candidate, 0);
    span->start = only->loaded->bias + only->symbol->address;
    if (only->symbol->kind == FF_SYMBOL_TLS &&
        !state_thread_local(state, thread, only->loaded, only->symbol->address, &span->start))
        return FAIL(error, FF_ERR_ARGUMENT,
                    "cannot find where thread %d keeps the thread-local '%s' at this position; "
                    "that takes --level full and the unchanged program",
                    thread->tid, variable->name);
    span->end = span->start + only->symbol->size;
    return FF_OK;
}

ff_status variable_locate(struct state *state, const struct variable *variable,
                          const ff_thread *thread, struct span *span, ff_error *error)
{
    *span = (struct span){0};
    ff_status status =
        variable->matches ? locate_symbol(state, variable, thread, span, error) : FF_OK;
    span->start += variable->offset;
    span->end = variable->size ? span->start + variable->size : MAX(span->end, span->start + 1);
    if (status == FF_OK && span->end <= span->start)
        return FAIL(error, FF_ERR_ARGUMENT, "that range runs past the end of the address space");
    return status;
}
