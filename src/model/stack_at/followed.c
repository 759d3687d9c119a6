/* followed.c: take the call-stack model to any position.
 *
 * Long ways are gone in legs on two cores, each of which ends in a checkpoint. The rest of the way
 * is gone run by run with a cursor that stays open, so that the next question can go on from it. */
#include "model/stack_at/stack_at.h"
#include "model/walk/stack_walk.h"
#include "util/fail.h"

enum { LEAST_LEG = 1 << 21, MOST_LEGS = 256, MOST_CHECKPOINT_BYTES = 64 << 20 };

struct checkpoint {
    uint64_t position;
    struct stack_checkpoint *saved;
};

struct followed {
    struct view view;
    struct stack_model *model;
    GArray *checkpoints; /* by position; the first is where it starts */
    size_t checkpoint_bytes;
    uint64_t leg; /* instructions */
    ff_cursor *cursor;
    /* The runs of the cursor's batch that the model has not had. Its position is the model's, or
     * UINT64_MAX after a failure. */
    ff_batch rest;
};

static struct checkpoint *checkpoint_at(const struct followed *followed, guint index)
{
    return &g_array_index(followed->checkpoints, struct checkpoint, index);
}

static void clear_checkpoint(void *checkpoint)
{
    stack_checkpoint_free(((struct checkpoint *)checkpoint)->saved);
}

/* When they take too much room, every other one goes, though never the newest. */
static void add_checkpoint(struct followed *followed, uint64_t position)
{
    struct checkpoint added = {position, stack_model_save(followed->model)};
    g_array_append_val(followed->checkpoints, added);
    followed->checkpoint_bytes += stack_checkpoint_size(added.saved);
    if (followed->checkpoint_bytes <= MOST_CHECKPOINT_BYTES)
        return;
    for (guint i = 1; i + 1 < followed->checkpoints->len; i++) {
        followed->checkpoint_bytes -= stack_checkpoint_size(checkpoint_at(followed, i)->saved);
        g_array_remove_index(followed->checkpoints, i);
    }
    followed->leg = MIN(2 * followed->leg, followed->view.summary->instructions);
}

static void stand_at(struct followed *followed, uint64_t position)
{
    followed->rest = (ff_batch){.position = position};
    ff_cursor_seek(followed->cursor, position, UINT64_MAX);
}

ff_status followed_open(ff_trace *trace, ff_symbolizer *symbolizer, uint64_t from,
                        struct followed **opened, ff_error *error)
{
    *opened = NULL;
    ff_cursor *cursor;
    ff_status status = ff_cursor_open(trace, 0, &cursor, error);
    if (status != FF_OK)
        return status;
    const ff_summary *summary = ff_trace_summary(trace);
    struct followed *followed = g_new(struct followed, 1);
    *followed = (struct followed){
        .view = {.trace = trace, .summary = summary, .symbols = symbolizer},
        .checkpoints = g_array_new(FALSE, FALSE, sizeof(struct checkpoint)),
        .leg = MAX(LEAST_LEG, summary->instructions / MOST_LEGS),
        .cursor = cursor,
    };
    followed->model = stack_model_new(&followed->view, &(struct stack_visitor){0}, NULL);
    g_array_set_clear_func(followed->checkpoints, clear_checkpoint);
    add_checkpoint(followed, from);
    stand_at(followed, from);
    *opened = followed;
    return FF_OK;
}

void followed_close(struct followed *followed)
{
    if (!followed)
        return;
    g_array_unref(followed->checkpoints);
    stack_model_finish(followed->model);
    ff_cursor_close(followed->cursor);
    g_free(followed);
}

static ff_status go_one_leg(struct followed *followed, uint64_t end, ff_error *error)
{
    struct view leg = followed->view;
    leg.selection.from = followed->rest.position;
    leg.selection.count = end - leg.selection.from;
    struct walk *walk;
    ff_status status = walk_open(&leg, 0, &walk, error);
    if (status == FF_OK)
        status = stack_feed_ahead(followed->model, walk, error);
    walk_close(walk);
    if (status != FF_OK)
        return status;
    add_checkpoint(followed, end);
    stand_at(followed, end);
    return FF_OK;
}

static uint64_t leg_end(const struct followed *followed, uint64_t start)
{
    return ff_trace_boundary_after(followed->view.trace, start + followed->leg);
}

static ff_status come_near(struct followed *followed, uint64_t position, ff_error *error)
{
    guint index = followed->checkpoints->len - 1;
    bool goes_far = leg_end(followed, checkpoint_at(followed, index)->position) <= position;
    while (checkpoint_at(followed, index)->position > position)
        index--;
    const struct checkpoint *nearest = checkpoint_at(followed, index);
    if (goes_far || followed->rest.position > position ||
        followed->rest.position < nearest->position) {
        stack_model_restore(followed->model, nearest->saved);
        stand_at(followed, nearest->position);
    }
    ff_status status = FF_OK;
    for (uint64_t end; goes_far && status == FF_OK &&
                       (end = leg_end(followed, followed->rest.position)) <= position;)
        status = go_one_leg(followed, end, error);
    return status;
}

/* Feeds the model the runs of `rest` that end before the position. */
static ff_status feed_runs_before(struct followed *followed, uint64_t position, ff_error *error)
{
    ff_batch *rest = &followed->rest, piece = *rest;
    if (rest->position + rest->instruction_count > position)
        for (piece.run_count = piece.instruction_count = 0;
             rest->position + piece.instruction_count + rest->runs[piece.run_count].count <=
             position;)
            piece.instruction_count += rest->runs[piece.run_count++].count;
    rest->runs += piece.run_count;
    rest->run_count -= piece.run_count;
    rest->position += piece.instruction_count;
    rest->instruction_count -= piece.instruction_count;
    return piece.run_count ? stack_model_feed(followed->model, &piece, true, error) : FF_OK;
}

/* Afterwards the position lies in the first run of `rest`. */
static ff_status go_to(struct followed *followed, uint64_t position, ff_error *error)
{
    ff_status status = come_near(followed, position, error);
    while (status == FF_OK) {
        if (followed->rest.run_count > 0)
            status = feed_runs_before(followed, position, error);
        if (status != FF_OK || followed->rest.run_count > 0)
            break;
        const ff_batch *batch;
        status = ff_cursor_next(followed->cursor, &batch, error);
        if (status == FF_OK && batch->kind == FF_BATCH_RUNS)
            followed->rest = *batch;
        else if (status == FF_OK)
            status = stack_model_feed(followed->model, batch, true, error);
    }
    if (status != FF_OK)
        followed->rest.position = UINT64_MAX;
    return status == FF_END ? FAIL(error, FF_ERR_CORRUPT, "the trace ends before its summary says")
                            : status;
}

ff_status followed_stack(struct followed *followed, uint64_t position, GArray *frames,
                         ff_stack_base *base, uint64_t *since, ff_error *error)
{
    ff_status status = go_to(followed, position, error);
    if (status != FF_OK)
        return status;
    const ff_batch *rest = &followed->rest;
    *base = stack_model_describe(followed->model, rest->thread, rest->runs,
                                 rest->runs->first + (unsigned)(position - rest->position), frames);
    *since = stack_model_stack(followed->model, rest->thread)->frames[0].position;
    return FF_OK;
}
