#include "model/stack_at/stack_at.h"

#include "trace/order.h"
#include "trace/recording/recording.h"
#include "util/fail.h"

#include <inttypes.h>

struct ff_stacks {
    ff_trace *trace;
    struct followed *followed;        /* either this */
    struct replayed_stacks *replayed; /* or this */
    GArray *frames;
    ff_stack answer;
};

ff_status ff_stacks_open(ff_symbolizer *symbolizer, ff_stacks **opened, ff_error *error)
{
    ff_stacks *stacks = *opened = g_new0(ff_stacks, 1);
    stacks->trace = symbolizer_trace(symbolizer);
    stacks->frames = g_array_new(FALSE, FALSE, sizeof(ff_frame));
    ff_status status = FF_OK;
    if (trace_is_all_replayed(stacks->trace))
        stacks->replayed = replayed_stacks_new(symbolizer);
    else
        status = followed_open(stacks->trace, symbolizer, 0, &stacks->followed, error);
    if (status != FF_OK)
        ff_stacks_close(g_steal_pointer(opened));
    return status;
}

void ff_stacks_close(ff_stacks *stacks)
{
    if (!stacks)
        return;
    followed_close(stacks->followed);
    replayed_stacks_free(stacks->replayed);
    g_array_unref(stacks->frames);
    g_free(stacks);
}

/* Whether the thread's end comes between two instructions. */
static ff_status has_ended(ff_trace *trace, const ff_thread *thread, uint64_t latest,
                           uint64_t position, bool *ended, ff_error *error)
{
    g_autoptr(ff_cursor) cursor = NULL;
    const ff_batch *batch;
    ff_status status = ff_cursor_open(trace, FF_WANT_EVENTS_ONLY, &cursor, error);
    if (status != FF_OK)
        return status;
    ff_cursor_select_thread(cursor, thread);
    ff_cursor_seek(cursor, latest, position - latest);
    while ((status = ff_cursor_next(cursor, &batch, error)) == FF_OK)
        *ended |= batch->event->type == FF_EVENT_THREAD_END;
    return status == FF_END ? FF_OK : status;
}

/* Fills in the answer's thread and position. */
static ff_status find_instruction(ff_stacks *stacks, const ff_thread *thread, uint64_t position,
                                  ff_error *error)
{
    ff_stack *answer = &stacks->answer;
    if (position >= ff_trace_summary(stacks->trace)->instructions)
        return FAIL(error, FF_ERR_ARGUMENT, "the trace has no instruction at position %" PRIu64,
                    position);
    answer->position = position + 1;
    bool is_absent = !trace_find_instruction(stacks->trace, NULL, thread, true, &answer->position,
                                             &answer->thread);
    ff_status status =
        is_absent || answer->position == position
            ? FF_OK
            : has_ended(stacks->trace, thread, answer->position, position, &is_absent, error);
    if (status == FF_OK && is_absent)
        return FAIL(error, FF_ERR_ARGUMENT,
                    "thread %d has not begun, or has ended, at position %" PRIu64,
                    thread ? thread->tid : 0, position);
    return status;
}

ff_status ff_stack_at(ff_stacks *stacks, const ff_thread *thread, uint64_t position,
                      const ff_stack **stack, ff_error *error)
{
    ff_error ignored;
    error = error ? error : &ignored;
    ff_stack *answer = &stacks->answer;
    GArray *frames = g_array_set_size(stacks->frames, 0);
    ff_status status = find_instruction(stacks, thread, position, error);
    if (status == FF_OK)
        status = stacks->replayed ? replayed_stack(stacks->replayed, answer->thread,
                                                   answer->position, frames, &answer->base, error)
                                  : followed_stack(stacks->followed, answer->position, frames,
                                                   &answer->base, &(uint64_t){0}, error);
    answer->frames = (const ff_frame *)frames->data;
    answer->count = frames->len;
    *stack = status == FF_OK ? answer : NULL;
    return status;
}
