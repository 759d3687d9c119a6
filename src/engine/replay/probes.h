/* probes.h: record each entry to the functions that the library has named, and each return.
 *
 * Each is one visit to the dispatcher: see cache/stops.h. Without a plan, none of this does
 * anything.
 */
#pragma once

#include "channel/feed.h"
#include "engine/run/dispatch.h"

/* In one visit, which bounds its brief entries. A stream's buffers hold no more paths. */
enum { MOST_PROBED_RUNS = STREAMED_BUFFER_SIZE / sizeof(uint32_t) };

/* Before the sandbox closes. False if the plan cannot be had. */
bool probes_start(void);

/* After an event of the log has changed the program's memory. */
void probes_follow(const struct feed_event *event);

/* The thread is sure to run the instruction at `position` next. */
void probes_before_run(struct thread *thread, uint64_t position);
/* It has run some, and the last was the one at `position`. */
void probes_after_run(struct thread *thread, const struct arrival *arrival, uint64_t position);
