/* async.h: mark the memory that AIO and io_uring may write, from a request until its completion. */
#pragma once

#include "engine/base/thread.h"

/* These go around each attempt at a system call. */
void async_before(struct thread *thread, long number, const uint64_t *arguments);
void async_after(struct thread *thread, long number, const uint64_t *arguments, long result);
