/* effects.h: log what a system call does to the bytes of memory. */
#pragma once

#include "abi/table/syscall_memory.h"
#include "engine/base/thread.h"

struct effects {
    struct thread *thread;
    struct syscall_inquiry inquiry;
    bool is_watched;
};

/* These go around each attempt at a call. `arguments` must last until it is over. */
void effects_before(struct effects *effects, struct thread *thread, long number,
                    const uint64_t *arguments);
void effects_after(struct effects *effects, long result);
