/* examined.h: the facts of a recording, which is replayed only where a question leads. Private to
 * this folder. */
#pragma once

#include "model/state/footprint.h"
#include "model/state/stretch.h"
#include "trace/recording/examiner.h"

/* Instructions. Each is made anew when it is needed, so they are short. */
#define EXAMINED_STRETCH ((uint64_t)1 << 17)

/* NULL unless trace_is_all_replayed(). */
struct examined *examined_new(ff_trace *trace);
void examined_free(struct examined *examined); /* accepts NULL */
/* For each of the recording's events, in order. */
void examined_note_event(struct examined *examined, const ff_batch *batch, moment when);

struct log_place examined_place(const struct examined *examined, const ff_image *space,
                                moment when);

/* Finds the first position from `from` to before `end`, or the last, that may have a fact for the
 * query; or NO_ACCESS. */
ff_status examined_find(const struct examined *examined, const struct query *query,
                        bool is_backward, uint64_t from, uint64_t end, uint64_t *found,
                        ff_error *error);

/* Adds what one space did at those positions, or all if it is NULL. */
ff_status examined_fill(const struct examined *examined, const ff_image *space, uint64_t from,
                        uint64_t end, struct stretch *stretch, ff_error *error);
