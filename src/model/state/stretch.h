/* stretch.h: a few million instructions, decoded into arrays that can be searched either way. */
#pragma once

#include "model/state/fact.h"

/* Adjacent instructions that ran. */
struct passage {
    moment when;               /* moment_before() the first */
    const ff_block *block;     /* an `original` */
    const ff_mapping *mapping; /* that it ran in */
    uint32_t thread;
    uint16_t first, count;
};

struct stretch {
    GArray *facts, *passages; /* in order; see count_until() */
    GString *values;
    size_t values_used;
    GPtrArray *excerpts; /* of a recording: the traces that its blocks belong to */
};

void stretch_init(struct stretch *stretch);
void stretch_clear(struct stretch *stretch);
void stretch_empty(struct stretch *stretch);
/* Appends the rest of a cursor that wants values. If the cursor passes over other spaces' events,
 * `moments` must have those of its own; otherwise it is NULL. */
ff_status stretch_add(struct stretch *stretch, const ff_trace *trace, ff_cursor *cursor,
                      const GArray *moments, ff_error *error);

/* NULL if the trace does not hold them. */
static inline const uint8_t *fact_bytes(const struct stretch *stretch, const struct fact *fact)
{
    return fact->value == FACT_NO_VALUE ? NULL
                                        : (const uint8_t *)stretch->values->str + fact->value;
}
