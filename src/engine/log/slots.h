/* slots.h: take the buffers that a thread logs into, and hand them in. */
#pragma once

#include "engine/base/thread.h"

/* Attaches the channel with its slots closed. False if it cannot be attached. */
bool slots_attach(int channel_id);

/* Waits while the recorder is behind. False if it is gone. */
bool slot_take(struct thread *thread);
/* Makes what is logged so far survive this process being killed. */
void slot_publish(struct thread *thread);
void slot_hand_in(struct thread *thread);
extern void (*slot_before_hand_in)(void); /* or NULL */

/* Whether so many threads hold slots that this one must not keep its own while it blocks. */
bool slot_is_scarce(const struct thread *thread);
