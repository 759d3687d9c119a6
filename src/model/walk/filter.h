/* filter.h: which instructions and events pass --function and --module. */
#pragma once

#include "model/select.h"

struct filter;

struct filter *filter_new(const struct view *view);
void filter_free(struct filter *filter); /* accepts NULL */

/* These must see each of a thread's runs and events once, in order. The first returns how many of
 * the run's instructions fail before the rest of them pass. */
unsigned filter_run(struct filter *filter, const ff_thread *thread, const ff_run *run);
bool filter_event(struct filter *filter, const ff_thread *thread, const ff_event *event);

/* For the run of an FF_BATCH_ACCESSES or FF_BATCH_FAULTED_ACCESSES. */
bool filter_accesses(struct filter *filter, const ff_thread *thread, const ff_run *run);

/* Takes the thread's latest instruction to have passed. */
void filter_resume(struct filter *filter, const ff_thread *thread);
