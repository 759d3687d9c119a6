/* lttng_schedule.h: work out `sched_switch` events from where and when threads were seen.
 *
 * A trace lacks the scheduler's decisions, but each event has a time and a CPU. A thread is taken
 * to come onto that CPU just before, and to stay until it sleeps, ends or is seen on another. One
 * that is pushed aside comes back when the CPU is free. */
#pragma once

#include "formats/lttng/lttng_stream.h"

#define SWITCH_FIELDS                                                                              \
    "character _prev_comm[16]; i32 _prev_tid; i32 _prev_prio; i64 _prev_state; "                   \
    "character _next_comm[16]; i32 _next_tid; i32 _next_prio;"

struct schedule *schedule_new(void);
void schedule_free(struct schedule *schedule);

/* A thread's events come in order, but those of different threads need not. */
void schedule_note(struct schedule *schedule, const struct track *track, const ff_event *event);

/* Writes a stream for each CPU. `id` is that of the event. */
ff_status schedule_write(struct schedule *schedule, const struct export_job *job, uint32_t id,
                         ff_error *error);
