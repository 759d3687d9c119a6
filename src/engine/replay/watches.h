/* watches.h: see which instructions touch some ranges of memory.
 *
 * A watched page is closed, and an instruction that faults on it is run alone. Where that happens
 * often, the pages stay open, and translated code checks each address and faults only at a match.
 */
#pragma once

#include "channel/feed.h"
#include "engine/base/thread.h"

/* Takes the traps that are not breakpoints. The list must last until the next. */
void watches_set(const struct feed_trap *traps, size_t count);

/* These two go around anything that may touch watched memory. The second returns a watch that was
 * hit in between, or NULL. */
void watches_open(void);
const struct feed_trap *watches_close(void);

/* False unless the thread's fault is a watch's. That is then taken back, and the instruction is to
 * be run unwatched. If they are closed for that, it may fault once more. */
bool watches_take_fault(struct thread *thread);
bool watches_are_closed(void);

/* Whether an event of the log may touch their pages. If so they are opened. */
bool watches_take_event(const struct feed_event *event);
