/* state.c: open a state and move it about. */
#include "model/state/state.h"

#include "trace/recording/examiner.h"
#include "util/fail.h"
#include "util/text.h"

ff_status state_open(const struct view *view, ff_state **state, ff_error *error)
{
    const ff_thread *first = ff_trace_thread(view->trace, 0);
    struct history *history;
    *state = NULL;
    if (!first)
        return FAIL(error, FF_ERR_UNAVAILABLE, "the trace holds no thread");
    ff_status status = history_open(view, &history, error);
    if (status != FF_OK)
        return status;
    *state = g_new0(ff_state, 1);
    (*state)->history = history;
    state_move(*state, first, moment_before(0));
    return FF_OK;
}

ff_status ff_state_open(ff_trace *trace, ff_state **state, ff_error *error)
{
    g_autoptr(view_t) view = NULL;
    *state = NULL;
    ff_status status = view_borrow(trace, &view, error);
    if (status == FF_OK)
        status = state_open(view, state, error);
    if (status == FF_OK)
        (*state)->own_view = g_steal_pointer(&view);
    return status;
}

void ff_state_close(ff_state *state)
{
    if (!state)
        return;
    g_clear_pointer(&state->variables, g_hash_table_unref);
    register_window_free(state->window);
    modules_free(state->modules);
    history_close(state->history);
    view_close(state->own_view);
    g_free(state->cache);
    g_free(state);
}

void state_move(ff_state *state, const ff_thread *thread, moment when)
{
    if (!state->modules || state->modules->image != thread->image) {
        modules_free(state->modules);
        state->modules = modules_of(state->history->spaces, thread->image);
    }
    state->thread = thread;
    state->now = when;
}

ff_status ff_state_seek(ff_state *state, const ff_thread *thread, uint64_t position,
                        ff_error *error)
{
    struct history *history = state->history;
    uint64_t end = history->view->summary->instructions;
    if (position > end && position != FF_POSITION_END)
        return FAIL(error, FF_ERR_ARGUMENT,
                    "position %s is past the end: the trace has %s instructions",
                    text_count(position).text, text_count(end).text);
    if (thread && history_thread(history, thread->index) != thread)
        return FAIL(error, FF_ERR_ARGUMENT, "that thread belongs to another trace");
    position = MIN(position, end);
    const ff_thread *running;
    if (!thread && trace_find_instruction(history->view->trace, NULL, NULL, position == end,
                                          &(uint64_t){position}, &running))
        thread = running;
    state_move(state, thread ? thread : state->thread, moment_before(position));
    return history_status(history, error);
}

const ff_thread *ff_state_thread(const ff_state *state)
{
    return state->thread;
}

uint64_t ff_state_position(const ff_state *state)
{
    return moment_position(state->now);
}

void state_spare_checkpoints(const ff_state *state, bool spares)
{
    examine_sparingly(state->history->view->trace, spares);
}

ff_status state_lacks(const ff_state *state, ff_error *error, const char *format, ...)
{
    ff_status status = history_status(state->history, error);
    if (status != FF_OK)
        return status;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return FAIL(error, FF_ERR_UNAVAILABLE, "%s", text);
}
