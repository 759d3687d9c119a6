/* threads.h: the replayed threads, which all run on the replayer's one, and their registers. */
#pragma once

#include "channel/feed.h"
#include "engine/base/thread.h"

/* Makes the event's thread the current one; for INPUT_START, a new one. */
struct thread *replay_switch_thread(const struct feed_event *event);
void replay_end_thread(struct thread *thread);
/* In a forked replayer: the current thread stays only as the maker of the child's. */
void replay_forget_threads(void);

void replay_assign_registers(struct thread *thread, const uint64_t values[INPUT_REGISTER_COUNT]);
void replay_set_registers(struct thread *thread, const struct feed_event *event,
                          const uint8_t *data);
void replay_set_vectors(struct thread *thread, const struct feed_event *event, const uint8_t *data);
