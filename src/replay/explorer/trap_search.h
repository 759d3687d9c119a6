/* trap_search.h: what a replay is to look out for on its way. */
#pragma once

#include "channel/inspection.h"

#include <footfall/footfall.h>

struct trap_search {
    const struct feed_trap *traps; /* within FEED_MOST_TRAPS and FEED_MOST_WATCHED */
    size_t trap_count;
    const ff_thread *only; /* whose hits count, or NULL */
    uint64_t first_break;  /* the first position at which a breakpoint counts */
    bool (*interrupted)(void *context);
    void *context;
};
