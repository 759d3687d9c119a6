/* stack_at.c: <footfall/stacks.h>: take the call-stack model to any position.
 *
 * Long ways are gone in legs on two cores, each of which ends in a checkpoint. The rest of the way
 * is gone run by run with a cursor that stays open, so that the next question can go on from it. */
#include "model/walk/stack_walk.h"
#include "util/fail.h"

#include <footfall/stacks.h>
#include <inttypes.h>

enum { LEAST_LEG = 1 << 21, MOST_LEGS = 256, MOST_CHECKPOINT_BYTES = 64 << 20 };

struct checkpoint {
    uint64_t position;
    struct stack_checkpoint *saved;
};

struct ff_stacks {
    struct view view;
    struct stack_model *model;
    GArray *checkpoints; /* by position; the first is at 0 */
    size_t checkpoint_bytes;
    uint64_t leg; /* instructions */
    ff_cursor *cursor;
    /* The runs of the cursor's batch that the model has not had. Its position is the model's, or
     * UINT64_MAX after a failure. */
    ff_batch rest;
    GArray *frames;
    ff_stack answer;
};

static struct checkpoint *checkpoint_at(const ff_stacks *stacks, guint index)
{
    return &g_array_index(stacks->checkpoints, struct checkpoint, index);
}

static void clear_checkpoint(void *checkpoint)
{
    stack_checkpoint_free(((struct checkpoint *)checkpoint)->saved);
}

/* When they take too much room, every other one goes, though never the newest. */
static void add_checkpoint(ff_stacks *stacks, uint64_t position)
{
    struct checkpoint added = {position, stack_model_save(stacks->model)};
    g_array_append_val(stacks->checkpoints, added);
    stacks->checkpoint_bytes += stack_checkpoint_size(added.saved);
    if (stacks->checkpoint_bytes <= MOST_CHECKPOINT_BYTES)
        return;
    for (guint i = 1; i + 1 < stacks->checkpoints->len; i++) {
        stacks->checkpoint_bytes -= stack_checkpoint_size(checkpoint_at(stacks, i)->saved);
        g_array_remove_index(stacks->checkpoints, i);
    }
    stacks->leg = MIN(2 * stacks->leg, stacks->view.summary->instructions);
}

ff_status ff_stacks_open(ff_symbolizer *symbolizer, ff_stacks **opened, ff_error *error)
{
    *opened = NULL;
    ff_trace *trace = symbolizer_trace(symbolizer);
    ff_cursor *cursor;
    ff_status status = ff_cursor_open(trace, 0, &cursor, error);
    if (status != FF_OK)
        return status;
    const ff_summary *summary = ff_trace_summary(trace);
    ff_stacks *stacks = g_new(ff_stacks, 1);
    *stacks = (ff_stacks){
        .view = {.trace = trace, .summary = summary, .symbols = symbolizer},
        .checkpoints = g_array_new(FALSE, FALSE, sizeof(struct checkpoint)),
        .leg = MAX(LEAST_LEG, summary->instructions / MOST_LEGS),
        .cursor = cursor,
        .frames = g_array_new(FALSE, FALSE, sizeof(ff_frame)),
    };
    stacks->model = stack_model_new(&stacks->view, &(struct stack_visitor){0}, NULL);
    g_array_set_clear_func(stacks->checkpoints, clear_checkpoint);
    add_checkpoint(stacks, 0);
    *opened = stacks;
    return FF_OK;
}

void ff_stacks_close(ff_stacks *stacks)
{
    if (!stacks)
        return;
    g_array_unref(stacks->checkpoints);
    stack_model_finish(stacks->model);
    ff_cursor_close(stacks->cursor);
    g_array_unref(stacks->frames);
    g_free(stacks);
}

static void stand_at(ff_stacks *stacks, uint64_t position)
{
    stacks->rest = (ff_batch){.position = position};
    ff_cursor_seek(stacks->cursor, position, UINT64_MAX);
}

static ff_status go_one_leg(ff_stacks *stacks, uint64_t end, ff_error *error)
{
    struct view leg = stacks->view;
    leg.selection.from = stacks->rest.position;
    leg.selection.count = end - leg.selection.from;
    struct walk *walk;
    ff_status status = walk_open(&leg, 0, &walk, error);
    if (status == FF_OK)
        status = stack_feed_ahead(stacks->model, walk, error);
    walk_close(walk);
    if (status != FF_OK)
        return status;
    add_checkpoint(stacks, end);
    stand_at(stacks, end);
    return FF_OK;
}

static uint64_t leg_end(const ff_stacks *stacks, uint64_t start)
{
    return ff_trace_boundary_after(stacks->view.trace, start + stacks->leg);
}

static ff_status come_near(ff_stacks *stacks, uint64_t position, ff_error *error)
{
    guint index = stacks->checkpoints->len - 1;
    bool goes_far = leg_end(stacks, checkpoint_at(stacks, index)->position) <= position;
    while (checkpoint_at(stacks, index)->position > position)
        index--;
    const struct checkpoint *nearest = checkpoint_at(stacks, index);
    if (goes_far || stacks->rest.position > position || stacks->rest.position < nearest->position) {
        stack_model_restore(stacks->model, nearest->saved);
        stand_at(stacks, nearest->position);
    }
    ff_status status = FF_OK;
    for (uint64_t end;
         goes_far && status == FF_OK && (end = leg_end(stacks, stacks->rest.position)) <= position;)
        status = go_one_leg(stacks, end, error);
    return status;
}

/* Feeds the model the runs of `rest` that end before the position. */
static ff_status feed_runs_before(ff_stacks *stacks, uint64_t position, ff_error *error)
{
    ff_batch *rest = &stacks->rest, piece = *rest;
    if (rest->position + rest->instruction_count > position)
        for (piece.run_count = piece.instruction_count = 0;
             rest->position + piece.instruction_count + rest->runs[piece.run_count].count <=
             position;)
            piece.instruction_count += rest->runs[piece.run_count++].count;
    rest->runs += piece.run_count;
    rest->run_count -= piece.run_count;
    rest->position += piece.instruction_count;
    rest->instruction_count -= piece.instruction_count;
    return piece.run_count ? stack_model_feed(stacks->model, &piece, true, error) : FF_OK;
}

/* Afterwards the position lies in the first run of `rest`. */
static ff_status go_to(ff_stacks *stacks, uint64_t position, ff_error *error)
{
    ff_status status = come_near(stacks, position, error);
    while (status == FF_OK) {
        if (stacks->rest.run_count > 0)
            status = feed_runs_before(stacks, position, error);
        if (status != FF_OK || stacks->rest.run_count > 0)
            break;
        const ff_batch *batch;
        status = ff_cursor_next(stacks->cursor, &batch, error);
        if (status == FF_OK && batch->kind == FF_BATCH_RUNS)
            stacks->rest = *batch;
        else if (status == FF_OK)
            status = stack_model_feed(stacks->model, batch, true, error);
    }
    if (status != FF_OK)
        stacks->rest.position = UINT64_MAX;
    return status == FF_END ? FAIL(error, FF_ERR_CORRUPT, "the trace ends before its summary says")
                            : status;
}

ff_status ff_stack_at(ff_stacks *stacks, const ff_thread *thread, uint64_t position,
                      const ff_stack **stack, ff_error *error)
{
    ff_error ignored;
    error = error ? error : &ignored;
    *stack = NULL;
    if (position >= stacks->view.summary->instructions)
        return FAIL(error, FF_ERR_ARGUMENT, "the trace has no instruction at position %" PRIu64,
                    position);
    ff_status status = go_to(stacks, position, error);
    if (status == FF_OK && thread && thread != stacks->rest.thread) {
        uint64_t asked = position;
        if (!stack_model_latest(stacks->model, thread, &position))
            return FAIL(error, FF_ERR_ARGUMENT,
                        "thread %d has not begun, or has ended, at position %" PRIu64, thread->tid,
                        asked);
        status = go_to(stacks, position, error);
    }
    if (status != FF_OK)
        return status;
    const ff_batch *rest = &stacks->rest;
    ff_stack_base base =
        stack_model_describe(stacks->model, rest->thread, rest->runs,
                             rest->runs->first + (unsigned)(position - rest->position),
                             g_array_set_size(stacks->frames, 0));
    stacks->answer = (ff_stack){rest->thread, position, (const ff_frame *)stacks->frames->data,
                                stacks->frames->len, base};
    *stack = &stacks->answer;
    return FF_OK;
}
