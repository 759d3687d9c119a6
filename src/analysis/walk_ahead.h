/* walk_ahead.h: decode on one thread while another visits. */
#pragma once

#include "analysis/walk.h"

typedef void ahead_visitor(void *state, const ff_batch *batch);

/* Visits, in order and on another thread, each selected batch that has runs, with its accesses. */
ff_status walk_ahead(const struct view *view, ahead_visitor *visit, void *state, ff_error *error);
