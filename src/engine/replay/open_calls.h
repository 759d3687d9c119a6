/* open_calls.h: the probed calls that have been entered and have not returned.
 *
 * They are kept by the slot of their return address, and not on a stack for each thread, since a
 * coroutine's may return in any order and on any thread. Tail calls share a slot. */
#pragma once

#include "engine/replay/backtrace.h"

struct open_call {
    uint64_t slot, return_address;
    uint64_t position; /* UINT64_MAX once it is closed */
    const struct planned_point *point;
    bool is_resolver;
    uint32_t image; /* a vfork child returns from its parent's call, which must stay open */
    struct call_link outer;
    struct open_call *next;
    uint64_t general[16];
};

/* The thread is at the function's first instruction. `trace` may be NULL. */
struct open_call *open_calls_enter(struct thread *thread, const struct planned_point *point,
                                   uint64_t position, const struct backtrace *trace);

/* The position of the innermost call that is open above a stack pointer, or UINT64_MAX. */
uint64_t open_calls_outer(const struct thread *thread, uint64_t stack_pointer);

/* The innermost call whose slot lies just below the thread's stack pointer, or NULL. */
struct open_call *open_calls_just_left(const struct thread *thread);
void open_calls_close(struct thread *thread, struct open_call *call);

/* In a forked child. */
void open_calls_forget(void);
