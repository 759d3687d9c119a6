/* answer.c: keep the parts of an answer. */
#include "analysis/origin/answer.h"

#include "analysis/origin/io_log.h"

void answer_begin(struct answer *answer, ff_state *state, const char *const *allocators)
{
    *answer = (struct answer){
        .state = state,
        .allocators = allocators,
        .thread = state->thread,
        .when = state->now,
        .parts = g_ptr_array_new_with_free_func(g_free),
    };
    window_init(&answer->window, state);
}

GPtrArray *answer_end(struct answer *answer)
{
    state_move(answer->state, answer->thread, answer->when);
    ff_stacks_close(answer->stacks);
    window_clear(&answer->window);
    io_log_free(answer->io);
    return answer->parts;
}

void *answer_keep(struct answer *answer, void *part)
{
    g_ptr_array_add(answer->parts, part);
    return part;
}

void *answer_keep_array(struct answer *answer, GArray *array, size_t *count)
{
    *count = array->len;
    return answer_keep(answer, g_array_free(array, FALSE));
}

const ff_stack *answer_look_at_stack(struct answer *answer, struct mark mark)
{
    struct history *history = answer->state->history;
    const ff_stack *stack = NULL;
    ff_error error;
    ff_status status = history_status(history, &error);
    if (status == FF_OK && !answer->stacks)
        status = ff_stacks_open(history->view->symbols, &answer->stacks, &error);
    if (status == FF_OK)
        status = ff_stack_at(answer->stacks, mark.thread, mark.position, &stack, &error);
    return history_check(history, status, &error) ? stack : NULL;
}

ff_stack answer_keep_stack(struct answer *answer, const ff_stack *stack, size_t first)
{
    if (!stack)
        return (ff_stack){0};
    ff_stack copy = *stack;
    copy.count -= first;
    copy.frames =
        answer_keep(answer, g_memdup2(stack->frames + first, copy.count * sizeof(ff_frame)));
    return copy;
}

ff_origin_input answer_keep_input(struct answer *answer, const struct datum *datum)
{
    return (ff_origin_input){answer_keep(answer, datum_expression(datum)), datum->thread,
                             moment_position(datum->when)};
}

const struct io_log *answer_io(struct answer *answer)
{
    if (!answer->io)
        answer->io = io_log_read(answer->state->history);
    return answer->io;
}
