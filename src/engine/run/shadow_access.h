/* shadow_access.h: let the program's loads and stores through to memory that has a shadow. */
#pragma once

#include "engine/cache/block.h"

/* If the thread's fault is only that a shadow was closed, takes it back and runs the instruction.
 * Returns its request, as dispatch() does. */
const struct exit *shadow_access_take_fault(struct thread *thread);
