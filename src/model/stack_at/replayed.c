/* replayed.c: call stacks in a recording, without following all that came before.
 *
 * The model follows only the last million instructions or two. The callers of the outermost frame
 * that it finds there come from unwinding, at the moment that it first saw that frame. */
#include "model/stack_at/stack_at.h"
#include "model/state/unwinder.h"
#include "symbols/call_sites.h"
#include "trace/recording/examiner.h"

#define WINDOW ((uint64_t)1 << 20) /* instructions */

struct replayed_stacks {
    struct view view;
    ff_state *state; /* opened when first needed */

    /* The excerpt serves one window of one space, and begins a window earlier. */
    const ff_image *space;
    uint64_t window;
    ff_trace *excerpt;
    struct followed *followed;

    /* The latest that were unwound. */
    uint64_t unwound_at;
    GArray *callers; /* of ff_frame */
    ff_stack_base base;
};

struct replayed_stacks *replayed_stacks_new(ff_symbolizer *symbolizer)
{
    ff_trace *trace = symbolizer_trace(symbolizer);
    struct replayed_stacks *stacks = g_new(struct replayed_stacks, 1);
    *stacks = (struct replayed_stacks){
        .view = {.trace = trace, .summary = ff_trace_summary(trace), .symbols = symbolizer},
        .unwound_at = UINT64_MAX,
        .callers = g_array_new(FALSE, FALSE, sizeof(ff_frame))};
    return stacks;
}

static void drop_excerpt(struct replayed_stacks *stacks)
{
    g_clear_pointer(&stacks->followed, followed_close);
    g_clear_pointer(&stacks->excerpt, ff_trace_close);
}

void replayed_stacks_free(struct replayed_stacks *stacks)
{
    if (!stacks)
        return;
    drop_excerpt(stacks);
    ff_state_close(stacks->state);
    g_array_unref(stacks->callers);
    g_free(stacks);
}

static ff_status take_excerpt(struct replayed_stacks *stacks, const ff_image *space,
                              uint64_t window, ff_error *error)
{
    if (stacks->followed && stacks->space == space && stacks->window == window)
        return FF_OK;
    drop_excerpt(stacks);
    stacks->space = space;
    stacks->window = window;
    uint64_t from = (MAX(window, 1) - 1) * WINDOW;
    ff_status status = examine_excerpt(stacks->view.trace, space, from, (window + 1) * WINDOW,
                                       FF_LEVEL_FLOW, &stacks->excerpt, error);
    return status == FF_OK ? followed_open(stacks->excerpt, stacks->view.symbols, from,
                                           &stacks->followed, error)
                           : status;
}

static void unwind_callers(struct replayed_stacks *stacks)
{
    ff_symbolizer *symbols = stacks->view.symbols;
    struct unwinder at = {.state = stacks->state};
    const ff_function *callee = NULL;
    for (bool was_interrupted = false; unwinder_next(&at); was_interrupted = at.is_signal_frame) {
        if (was_interrupted)
            symbolizer_append_frames(symbols, at.mapping, at.address, stacks->callers, NULL);
        else if (callee && !at.is_signal_frame)
            symbolizer_append_caller(symbols, at.state->thread->image, callee, at.mapping,
                                     at.frame.values[UNWIND_RIP], stacks->callers);
        callee = ff_function_at(symbols, at.mapping, at.address);
    }
    stacks->base = at.is_outermost ? FF_STACK_THREAD : FF_STACK_UNKNOWN;
}

static ff_status find_callers(struct replayed_stacks *stacks, const ff_thread *thread,
                              uint64_t position, ff_error *error)
{
    if (stacks->unwound_at == position)
        return FF_OK;
    ff_status status = stacks->state ? FF_OK : state_open(&stacks->view, &stacks->state, error);
    if (status == FF_OK)
        status = ff_state_seek(stacks->state, thread, position, error);
    if (status != FF_OK)
        return status;
    g_array_set_size(stacks->callers, 0);
    unwind_callers(stacks);
    status = history_status(stacks->state->history, error);
    stacks->unwound_at = status == FF_OK ? position : UINT64_MAX;
    return status;
}

ff_status replayed_stack(struct replayed_stacks *stacks, const ff_thread *thread, uint64_t position,
                         GArray *frames, ff_stack_base *base, ff_error *error)
{
    uint64_t since = 0;
    ff_status status = take_excerpt(stacks, image_space(thread->image), position / WINDOW, error);
    if (status == FF_OK)
        status = followed_stack(stacks->followed, position, frames, base, &since, error);
    if (status != FF_OK || *base != FF_STACK_UNKNOWN)
        return status;
    status = find_callers(stacks, thread, since, error);
    g_array_append_vals(frames, stacks->callers->data, stacks->callers->len);
    *base = stacks->base;
    return status;
}
