/* usage_own.h: fill in and finish a struct usage from a footfall trace. */
#pragma once

#include "analysis/usage/usage.h"
#include "model/select.h"

/* With no intervals, each thread's instructions become a counter. */
ff_status usage_from_view(struct usage *usage, const struct view *view, ff_error *error);
