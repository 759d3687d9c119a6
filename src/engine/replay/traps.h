/* traps.h: a debugger's breakpoints, and what comes of a hit of one or of a watch.
 *
 * No block runs into a breakpoint's address, so the dispatcher sees each arrival there. */
#pragma once

#include "channel/feed.h"
#include "engine/base/thread.h"

void traps_set(const struct feed_event *event, const uint8_t *data);

/* Whether it has halted at a hit. Until the next traps_set(), the log must be passed over. */
bool traps_have_halted(void);
/* Halts whatever the traps say. */
void traps_halt(const struct thread *thread, struct feed_hit hit);

/* Before the thread runs on from `at`, which has a step and a position. Returns whether it must run
 * one instruction at a time. */
bool traps_before_run(struct thread *thread, struct feed_hit at);
/* watches_close(), with its hit. */
void traps_after_change(const struct thread *thread, struct feed_hit at);

/* The map of code has changed, and has forgotten the breakpoints in that range. */
void traps_mark_code(void);
