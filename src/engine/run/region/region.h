/* region.h: decide whether a thread records, from --function, --module, marks, --skip and
 * --length. The last two count the instructions that the others select, over the whole tree. */
#pragma once

#include "engine/base/thread.h"

struct permit {
    unsigned variant;
    struct budget *budget; /* that lent the instructions, or NULL */
    uint64_t instructions; /* 0 if it may run without limit */
};

/* For running from the thread's pc. Logs the start or end of a region. */
struct permit region_enter(struct thread *thread);
void region_leave(const struct permit *permit, uint64_t instructions_run);

/* Whether --length is spent. */
bool region_is_over(void);
bool region_starts_marked(const struct channel_settings *settings, bool has_start_mark);
/* For a child that goes on in its parent's frames. */
void region_inherit(struct thread *child, const struct thread *parent);

/* Logs a new thread's first events, if it starts out recording. */
void region_start_thread(struct thread *thread);

void region_mark(struct thread *thread, bool on);
