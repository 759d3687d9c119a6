/* region.h: decide whether a thread records, from --function, --module, marks, --skip and
 * --length. The last two count the instructions that the others select, over the whole tree. */
#pragma once

#include "engine/base/thread.h"

struct permit {
    unsigned variant;
    struct budget *budget; /* NULL if it may run without limit */
    uint64_t instructions;
};

/* For running from the thread's pc. Logs the start or end of a region. */
struct permit region_enter(struct thread *thread);
void region_leave(const struct permit *permit, uint64_t instructions_run);

/* Logs a new thread's first events, if it starts out recording. */
void region_start_thread(struct thread *thread);

void region_mark(struct thread *thread, bool on);
