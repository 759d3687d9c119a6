/* footprint.h: which bytes a stretch of a trace read, wrote and ran, so that searches can pass
 * over it. A footprint never leaves a byte out. It is exact unless that would take much room. */
#pragma once

#include "model/space/timeline.h"

struct span {
    uint64_t start, end;
};

static inline bool spans_overlap(struct span a, struct span b)
{
    return a.start < b.end && b.start < a.end;
}

/* `spans` is an array of struct span in any order, or NULL. */
static inline bool any_span_overlaps(const GArray *spans, struct span wanted)
{
    for (guint i = 0; spans && i < spans->len; i++)
        if (spans_overlap(g_array_index(spans, struct span, i), wanted))
            return true;
    return false;
}

enum use { USE_READ, USE_WRITE, USE_RUN, USE_COUNT };

/* What a search looks for: any of these uses of these bytes, in one address space. */
struct query {
    const ff_image *space;
    const GArray *spans[USE_COUNT]; /* of struct span; or NULL */
    bool any_instruction;           /* in place of spans */
    const ff_thread *thread;        /* if set, only what this thread did */
};

struct footprint {
    GArray *spans[USE_COUNT]; /* in order, and apart */
    GPtrArray *threads;
    bool exact;
};

/* Walks the rest of a cursor that wants accesses. `*matched` says whether the query holds, which
 * is sharper than asking an inexact footprint. */
ff_status footprint_take(const ff_trace *trace, ff_cursor *cursor, const struct query *query,
                         struct footprint **footprint, bool *matched, ff_error *error);
void footprint_free(struct footprint *footprint); /* accepts NULL */

bool footprint_may_match(const struct footprint *footprint, const struct query *query);
