/* backtrace.h: unwind a replayed thread's stack, by rules that the library gives once for each
 * address. */
#pragma once

#include "engine/base/thread.h"
#include "trace/recording/probe_call.h"

struct backtrace {
    unsigned count;
    bool is_cut;
    uint32_t sites[PROBE_MOST_FRAMES]; /* innermost first */
    uint64_t slots[PROBE_MOST_FRAMES]; /* of each frame's return address; 0 if it is not known */
};

/* From a function's first instruction. The function that tail-called it gets a frame too.
 * May ask questions, so no record may be under way. It lives until the next call. */
const struct backtrace *backtrace_take(const struct thread *thread);

/* For code that has changed. */
void backtrace_forget(uint64_t start, uint64_t end);
