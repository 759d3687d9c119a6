/* inspect.h: show a debugger the replayed memory and registers, and let it change a copy's. */
#pragma once

#include "channel/feed.h"
#include "engine/base/thread.h"

/* Answers FEED_READ, FEED_WRITE, FEED_GET_REGISTERS or FEED_SET_REGISTERS. */
void inspect(struct thread *thread, const struct feed_event *event, const uint8_t *data);
