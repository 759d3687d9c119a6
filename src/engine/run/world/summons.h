/* summons.h: ask a process, perhaps another, to leave the engine. */
#pragma once

#include "engine/base/thread.h"

enum summons_reason {
    SUMMONS_PLAIN,
    SUMMONS_WAS_STOPPED,   /* the SIGCONT that follows is not for the program */
    SUMMONS_STOPPED_ITSELF /* likewise, and the thread must make that call again */
};

bool summons_send(int32_t pid, int32_t tid, enum summons_reason reason);

/* These may run in a signal handler. */
bool summons_is(const siginfo_t *info);
void summons_note(struct thread *thread, const siginfo_t *info);
