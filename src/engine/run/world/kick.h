/* kick.h: send another thread back to the dispatcher. */
#pragma once

#include "engine/base/thread.h"

/* False if it is not active. */
bool kick(struct thread *thread);
/* Makes the caller inactive. No kick reaches it after that, to interrupt the program's call. */
void kick_shut_out(struct thread *thread);
/* May run in a signal handler. */
bool kick_is(const siginfo_t *info);
