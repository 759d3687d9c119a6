/* footprint.h: which bytes a stretch of a trace read, wrote and ran, so that searches can pass
 * over it. A footprint never leaves a byte out. It is exact unless that would take much room. */
#pragma once

#include "model/state/fact.h"

/* What a search looks for: any of these uses of these bytes, in one address space or in all. */
struct query {
    const ff_image *space;          /* or NULL */
    const GArray *spans[USE_COUNT]; /* of struct span; or NULL */
    const ff_thread *thread;        /* if set, only what this thread did */
};

static inline const ff_image *query_space(const struct query *query)
{
    return query->thread ? image_space(query->thread->image) : query->space;
}

static inline bool query_wants_thread(const struct query *query, const ff_thread *thread)
{
    return query->thread ? thread == query->thread
                         : !query->space || image_space(thread->image) == query->space;
}

struct footprint {
    GArray *spans[USE_COUNT]; /* in order, and apart */
    GPtrArray *threads;
    bool exact;
    bool hides_writes; /* it has a FACT_UNDESCRIBED */
};

/* Walks the rest of a cursor that wants accesses. `*matched` says whether the query holds, which
 * is sharper than asking an inexact footprint. */
ff_status footprint_take(const ff_trace *trace, ff_cursor *cursor, const struct query *query,
                         struct footprint **footprint, bool *matched, ff_error *error);
void footprint_free(struct footprint *footprint); /* accepts NULL */

bool footprint_may_match(const struct footprint *footprint, const struct query *query);
