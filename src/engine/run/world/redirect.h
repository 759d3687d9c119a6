/* redirect.h: point a system call at memory other than the program's, while inputs are logged.
 *
 * A call that blocks gives up its turn, and what the kernel wrote meanwhile would show to the other
 * threads at no moment that the log could name. So it writes to scratch buffers, which are copied
 * back in the caller's turn. Pointers into a shadow go to its source. */
#pragma once

#include "abi/table/syscall_memory.h"
#include "engine/base/thread.h"

#define REDIRECT_MOST_BUFFERS 72

struct redirection {
    uint64_t arguments[6]; /* for the kernel */
    /* What it writes cannot all be redirected, so the caller must keep its turn instead. */
    bool needs_turn;

    /* Private from here on. */
    struct syscall_inquiry inquiry;
    bool uses_scratch, has_nested_writes, has_faulted;
    uint64_t written_ends[6]; /* of what each argument leads to */
    unsigned count;
    struct scratch {
        uint64_t address, size;
        uint8_t *bytes;
        bool is_filled, is_mapped;
    } buffers[REDIRECT_MOST_BUFFERS];
    size_t arena_used;
    _Alignas(64) uint8_t arena[32 << 10];
};

/* `has_company` says that other threads may run during the call. */
void redirect_call(struct redirection *call, long number, const uint64_t *arguments,
                   bool has_company);
/* Returns the result for the program. */
long redirect_finish(struct redirection *call, long result);
