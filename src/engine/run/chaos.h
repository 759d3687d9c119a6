/* chaos.h: under --chaos, switch threads where that is most likely to show a bug. */
#pragma once

#include "engine/run/dispatch.h"

/* At the top of the dispatch loop. Other threads may run meanwhile. `was_called` says that the
 * thread came back for a signal. */
void chaos_poll(struct thread *thread, const struct arrival *arrival, bool was_called);
