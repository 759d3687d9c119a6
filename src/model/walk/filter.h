/* filter.h: which instructions and events pass --function and --module. */
#pragma once

#include "model/select.h"

struct filter;

struct filter *filter_new(const struct view *view);
void filter_free(struct filter *filter); /* accepts NULL */

/* Must see each of a thread's batches once, in order, before it is asked about. */
void filter_follow(struct filter *filter, const ff_batch *batch);

/* For a position in the latest FF_BATCH_RUNS, asked in rising order. `*until` is the position where
 * the answer changes, or UINT64_MAX if it holds for the rest of the batch. */
bool filter_passes_at(struct filter *filter, uint64_t position, uint64_t *until);
/* For the other kinds of batch. */
bool filter_passes(struct filter *filter, const ff_batch *batch);

/* Takes the thread's latest instruction to have passed. */
void filter_resume(struct filter *filter, const ff_thread *thread);
