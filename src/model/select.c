/* select.c: open a trace with a selection, and check that it names things the trace has. */
#include "model/select.h"

#include "trace/recording/recording.h"
#include "trace/recording/stream.h"
#include "util/fail.h"
#include "util/nearest.h"
#include "util/text.h"

const char *level_name(ff_level level)
{
    static const char *const names[] = {"flow", "memory", "full"};
    return names[level];
}

const char *recorded_level_name(const ff_summary *summary)
{
    return summary->is_replay ? "replay" : level_name(summary->level);
}

uint32_t trace_thread_count(const ff_trace *trace)
{
    uint32_t count = 0;
    while (ff_trace_thread(trace, count))
        count++;
    return count;
}

bool selection_filters(const struct selection *selection)
{
    return selection->pid || selection->tid || selection->function || selection->module;
}

bool view_selects_thread(const struct view *view, const ff_thread *thread)
{
    const struct selection *selection = &view->selection;
    return (!selection->pid || selection->pid == thread->image->pid) &&
           (!selection->tid || selection->tid == thread->tid);
}

bool view_selects_module(const struct view *view, const ff_module *module)
{
    return !view->selection.module || module_matches(module, view->selection.module);
}

bool view_selects_function(const struct view *view, const ff_function *function)
{
    if (!view->functions)
        return true;
    for (guint i = 0; i < view->functions->len; i++) {
        const ff_match *match = &g_array_index(view->functions, ff_match, i);
        if (match->module == function->module && match->symbol->address == function->address)
            return true;
    }
    return false;
}

static ff_status check_position(const struct view *view, ff_error *error)
{
    uint64_t from = view->selection.from, instructions = view->summary->instructions;
    if (from == 0 || from < instructions)
        return FF_OK;
    return FAIL(error, FF_ERR_ARGUMENT,
                "position %s is past the end: the trace has %s instructions", text_count(from).text,
                text_count(instructions).text);
}

static ff_status check_threads(const struct view *view, ff_error *error)
{
    const struct selection *selection = &view->selection;
    const ff_thread *thread;
    for (uint32_t i = 0; (thread = ff_trace_thread(view->trace, i)); i++)
        if (view_selects_thread(view, thread))
            return FF_OK;
    if (selection->pid && selection->tid)
        return FAIL(error, FF_ERR_ARGUMENT,
                    "the trace has no thread %d in process %d; 'footfall info' lists them",
                    selection->tid, selection->pid);
    if (selection->pid || selection->tid)
        return FAIL(error, FF_ERR_ARGUMENT, "the trace has no %s %d; 'footfall info' lists them",
                    selection->pid ? "process" : "thread", selection->pid + selection->tid);
    return FF_OK;
}

static ff_status check_module(const struct view *view, ff_error *error)
{
    if (view_selects_module(view, NULL))
        return FF_OK;
    struct nearest nearest = {.wanted = view->selection.module};
    const ff_module *module;
    for (uint32_t i = 0; (module = ff_trace_module(view->trace, i)); i++) {
        if (view_selects_module(view, module))
            return FF_OK;
        nearest_offer(&nearest, module_name(module));
    }
    g_autofree char *hint = nearest_hint(&nearest);
    return FAIL(error, FF_ERR_ARGUMENT, "the trace has no module named '%s'%s", nearest.wanted,
                *hint ? hint : "; 'footfall info' lists them");
}

static ff_status resolve_selection(struct view *view, ff_error *error)
{
    ff_status status = check_position(view, error);
    if (status == FF_OK)
        status = check_threads(view, error);
    if (status == FF_OK)
        status = check_module(view, error);
    if (status == FF_OK && view->selection.function)
        status = symbolizer_find(view->symbols, view->selection.function,
                                 FF_SYMBOL_KIND(FF_SYMBOL_FUNCTION), &view->functions, error);
    return status;
}

ff_status view_open(const char *path, const struct selection *selection, struct view **view,
                    ff_error *error)
{
    *view = NULL;
    ff_trace *trace;
    ff_status status = ff_trace_open_shared(path, &trace, error);
    if (status != FF_OK)
        return status;
    struct view *opened = g_new(struct view, 1);
    *opened = (struct view){
        .path = path,
        .trace = trace,
        .summary = ff_trace_summary(trace),
        .selection = selection ? *selection : (struct selection){0},
        .owns_trace = true,
    };
    status = ff_symbolizer_open(trace, &opened->symbols, error);
    if (status == FF_OK)
        status = resolve_selection(opened, error);
    if (status == FF_OK)
        *view = opened;
    else
        view_close(opened);
    return status;
}

ff_status view_borrow(ff_trace *trace, struct view **view, ff_error *error)
{
    *view = g_new(struct view, 1);
    **view =
        (struct view){.path = "this trace", .trace = trace, .summary = ff_trace_summary(trace)};
    ff_status status = ff_symbolizer_open(trace, &(*view)->symbols, error);
    if (status != FF_OK)
        view_close(g_steal_pointer(view));
    return status;
}

ff_status view_replay(const struct view *view, const ff_replay_options *options, ff_error *error)
{
    ff_status status = ff_trace_replay(view->trace, options, error);
    return status == FF_OK ? check_position(view, error) : status;
}

ff_status view_stream(struct view *view, ff_level level, ff_error *error)
{
    if (!trace_is_all_replayed(view->trace))
        return view_replay(view, &(ff_replay_options){.level = level}, error);
    view->is_streamed = true;
    view->streamed_summary = *ff_trace_summary(view->trace);
    view->streamed_summary.level = level;
    view->summary = &view->streamed_summary;
    return FF_OK;
}

uint32_t view_block_limit(const struct view *view)
{
    return view->is_streamed ? STREAM_MOST_BLOCKS : ff_trace_block_count(view->trace);
}

void view_close(struct view *view)
{
    if (!view)
        return;
    if (view->note)
        symbolizer_report_gaps(view->symbols, view->note);
    g_clear_pointer(&view->functions, g_array_unref);
    ff_symbolizer_close(view->symbols);
    if (view->owns_trace)
        ff_trace_close(view->trace);
    g_free(view);
}

ff_status view_need_level(const struct view *view, ff_level level, const char *user,
                          ff_error *error)
{
    if (view->summary->level >= level)
        return FF_OK;
    return FAIL(error, FF_ERR_ARGUMENT,
                "%s needs a trace recorded with --level %s; %s has level %s", user,
                level_name(level), view->path, level_name(view->summary->level));
}

GPtrArray *image_arguments(const ff_image *image)
{
    GPtrArray *arguments = g_ptr_array_new();
    for (size_t at = 0; at < image->arguments_size; at += strlen(image->arguments + at) + 1)
        g_ptr_array_add(arguments, (char *)image->arguments + at);
    return arguments;
}
