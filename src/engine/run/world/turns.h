/* turns.h: let the threads of an address space run one at a time, in order of arrival. */
#pragma once

#include "engine/base/thread.h"

/* The thread has set `wants_turn` since it last had one. */
void turn_take(struct thread *thread);
/* Does nothing unless the thread has the turn. */
void turn_end(struct thread *thread);

/* Whether the thread has the turn, and another waits for it. */
bool turn_is_wanted(const struct thread *thread);
/* A count that wraps around. */
uint32_t turns_ended(void);
/* Whether any thread has the turn or waits for it. */
bool turns_are_busy(void);
/* Whether the turn must end here. `was_called` says that the thread came back for a signal. */
bool turn_is_over(struct thread *thread, bool was_called);

void turns_reset_after_fork(struct thread *thread);

/* For a thread about to end: the next turn starts once the kernel has cleared this word. */
void turn_await_zero(const struct thread *thread, uint64_t address);
