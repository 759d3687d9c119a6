/* intrusion.h: system calls that reach a process's memory from the side, while inputs are logged.
 *
 * They are process_vm_readv and process_vm_writev, and transfers on a `mem` file in /proc. */
#pragma once

#include "engine/base/thread.h"

/* Before a call goes to the kernel. True if it reaches the caller's own memory, which then has no
 * shadows, and in which no other thread may run meanwhile. */
bool intrusion_prepare(struct thread *thread, long number, const uint64_t *arguments);
/* Before the program runs: falls back if another process writes to this one. */
void intrusion_notice(struct thread *thread);
