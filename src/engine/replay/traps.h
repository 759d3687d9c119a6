/* traps.h: a debugger's breakpoints and watchpoints.
 *
 * No block runs into a breakpoint's address, so the dispatcher sees each arrival there. A watched
 * page is protected, and an instruction that faults on it is run alone. Where that happens often, a
 * few watched words are polled instead: blocks then end after each store, and compare them. */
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

/* False unless the thread's fault is a watch's. That is then taken back, and the watched pages are
 * open until traps_after_change(), for the one instruction to run. */
bool traps_take_fault(struct thread *thread);
/* The same around anything else that may touch watched memory. */
void traps_before_change(void);
void traps_after_change(const struct thread *thread, struct feed_hit at);
bool traps_watch_near(uint64_t address, uint64_t size);
/* The map of code has changed, and has forgotten the breakpoints in that range. */
void traps_mark_code(void);

bool traps_see_polled_change(void);
/* A poll must not meet a page that is closed for another reason. */
void traps_stop_polling(void);
