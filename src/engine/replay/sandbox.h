/* sandbox.h: keep replayed code, which is a stranger's, from touching the machine.
 *
 * That code shares the replayer's memory and can take it over, so only the kernel can confine it.
 */
#pragma once

#include <stdbool.h>

/* Closes every descriptor, and from then on fails all system calls but those on the process's own
 * memory and signal handlers, futexes, and a fork whose child stays the feeder's. */
bool sandbox_enter(void);
