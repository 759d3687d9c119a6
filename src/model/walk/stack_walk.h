/* stack_walk.h: walk a selection with each thread's call stack at hand. */
#pragma once

#include "model/stack/stack.h"
#include "model/walk/walk.h"

/* Follows the selected threads from the start of the trace to the end of the selection. */
ff_status stack_walk(const struct view *view, unsigned want, const struct stack_visitor *visitor,
                     void *state, ff_error *error);

/* Feeds a model all that is left of a walk that wants neither values nor registers. */
ff_status stack_feed_ahead(struct stack_model *model, struct walk *walk, ff_error *error);
