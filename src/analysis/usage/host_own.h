/* host_own.h: tell a host of the events of our own traces.
 *
 * A child may start before its parent's report of it is read. `spawned` is the caller's set of the
 * processes for which only one of the two has been seen. */
#pragma once

#include "analysis/usage/host.h"

#include <footfall/footfall.h>

struct task *host_start_thread(struct host *host, GHashTable *spawned, const ff_thread *thread);
/* These take an FF_EVENT_SPAWN and an FF_EVENT_SYSCALL. */
void host_spawn_process(struct host *host, GHashTable *spawned, const struct task *parent,
                        const ff_event *event);
void host_enter_call(struct host *host, struct task *task, const ff_event *event);

/* Whether it is the kernel handing over the two descriptors of a pipe or a pair of sockets. */
bool event_makes_pair(const ff_event *event, int32_t ends[2]);
