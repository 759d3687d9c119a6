/* thread_block.h: find a thread's copy of a module's thread-local block, as the GNU C library
 * lays it out on x86-64. */
#pragma once

#include "model/space/modules.h"

/* The thread's memory, at the moment in question. */
struct thread_memory {
    uint64_t thread_pointer;
    bool (*read_word)(void *context, uint64_t address, uint64_t *word);
    /* False if that is not known. */
    bool (*was_written_since)(void *context, uint64_t address, moment when);
    void *context;
};

bool thread_block_find(const struct modules *modules, const struct loaded_module *loaded,
                       const struct thread_memory *memory, uint64_t *block);
