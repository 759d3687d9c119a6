/* effects.h: log what a system call does to the bytes of memory, short of changing mappings. */
#pragma once

#include "abi/table/syscall_memory.h"
#include "engine/run/memory/changes.h"
#include "engine/run/syscall/files.h"

struct effects {
    struct thread *thread;
    uint64_t number;
    const uint64_t *arguments;
    struct file_before file;
    bool is_logged;
    struct syscall_inquiry inquiry;
    /* Where the table does not know the call, memory is compared. */
    bool is_compared;
    struct changes changes;
};

/* These go around each attempt at a call. `arguments` must last until it is over. For int $0x80,
 * `number` has FF_SYSCALL_32_BIT added. */
void effects_before(struct effects *effects, struct thread *thread, uint64_t number,
                    const uint64_t *arguments);
void effects_after(struct effects *effects, long result);
