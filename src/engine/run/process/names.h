/* names.h: log the names that threads are given. Each goes into the log of the thread it names. */
#pragma once

#include "engine/base/thread.h"

#define THREAD_NAME_SIZE 16

void names_log_own(struct thread *thread);

/* `thread` has named `tid`, which may be itself. It holds no lock. */
void names_note_change(struct thread *thread, int32_t tid, const char *name);

/* For a new thread, which may have been named before its log began. */
void names_start_thread(struct thread *thread);
