/* usage_feeds.h: fill in and finish a struct usage from either kind of trace. */
#pragma once

#include "analysis/usage/usage.h"
#include "formats/foreign.h"
#include "model/select.h"

ff_status usage_from_ctf(struct usage *usage, const char *folder, struct foreign_losses *losses,
                         ff_error *error);

/* With no intervals, each thread's instructions become a counter. */
ff_status usage_from_view(struct usage *usage, const struct view *view, ff_error *error);
