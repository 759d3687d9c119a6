/* stack_walk.c: feed the call-stack model from a walk.
 *
 * A stack can only be followed in order, but the thread that decodes can find where to cut. */
#include "model/walk/stack_walk.h"

#include "model/stack/stack_model.h"
#include "model/walk/read_ahead.h"

static size_t note_cuts(void *state, const ff_batch *batch, void *cuts)
{
    const struct stack_model *model = state;
    if (batch->kind != FF_BATCH_RUNS)
        return 0;
    return find_cuts(model->view, model->shapes, batch, cuts) * sizeof(struct cut);
}

static ff_status feed(void *model, const ff_batch *batch, const void *cuts, bool is_selected,
                      ff_error *error)
{
    return stack_feed_cut(model, batch, cuts, is_selected, error);
}

static const struct reader stack_reader = {note_cuts, sizeof(struct cut), feed};

ff_status stack_feed_ahead(struct stack_model *model, struct walk *walk, ff_error *error)
{
    return read_ahead(model->view, walk, 0, &stack_reader, model, error);
}

ff_status stack_walk(const struct view *view, unsigned want, const struct stack_visitor *visitor,
                     void *state, ff_error *error)
{
    struct walk *walk;
    ff_status status = walk_open(view, want | WALK_CONTEXT, &walk, error);
    if (status != FF_OK)
        return status;
    struct stack_model *model = stack_model_new(view, visitor, state);
    status = read_ahead(view, walk, want, &stack_reader, model, error);
    stack_model_finish(model);
    walk_close(walk);
    return status;
}
