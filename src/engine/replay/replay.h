/* replay.h: run an address space again, with its log in place of the kernel.
 *
 * The replayer knows nothing of system calls or signals. It runs a thread for as many instructions
 * as the log says, changes registers and memory as the log says, and passes the events on. */
#pragma once

_Noreturn void replay_run(void);
