/* chaos.h: under --chaos, switch threads where that is most likely to show a bug. */
#pragma once

#include "engine/run/dispatch.h"

/* Where the dynamic loader lies. Binding a symbol makes hundreds of accesses that no bug needs. */
void chaos_pass_over_loader(uint64_t start, uint64_t end);

/* At the top of the dispatch loop. Other threads may run meanwhile. `was_called` says that the
 * thread came back for a signal. */
void chaos_poll(struct thread *thread, const struct arrival *arrival, bool was_called);
