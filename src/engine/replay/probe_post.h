/* probe_post.h: hand a probe's records to the expander, and get its answers. */
#pragma once

#include "trace/recording/probe_call.h"

/* NULL if the shared memory cannot be had. */
const struct probe_plan *post_attach(int id);

/* Room for the longest record. The record counts once its size is committed. */
struct probe_record *post_reserve(void);
void post_commit(struct probe_record *record, const void *end);

/* Says that no hit below this position is still to come. */
void post_progress(uint64_t position);

/* Waits for the library to take all that came before. */
const struct probe_answer *post_ask(struct probe_record question);
