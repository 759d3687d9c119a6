/* stacks.h: the call stack of a thread at a position.
 *
 * Stacks are followed from the start of the trace by the stack pointer, so they need no frame
 * pointers, no unwind tables and no recorded values. The first question decodes all that lies
 * before its position. Checkpoints are kept on the way, so a later one decodes only from the
 * nearest. Questions in rising order of position are the cheapest. */
#ifndef FOOTFALL_STACKS_H
#define FOOTFALL_STACKS_H

#include <footfall/symbols.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One thread at a time may use one. */
typedef struct ff_stacks ff_stacks;

/* Close it before the symbolizer, which also says what trace it is about. */
FF_API ff_status ff_stacks_open(ff_symbolizer *symbolizer, ff_stacks **stacks, ff_error *error);
FF_API void ff_stacks_close(ff_stacks *stacks); /* accepts NULL */

typedef enum {
    FF_STACK_THREAD,    /* the outermost frame is where the thread began, or the one that forked */
    FF_STACK_COROUTINE, /* it is the first function on a stack that the thread switched to */
    FF_STACK_UNKNOWN,   /* it was called where the trace does not show it */
} ff_stack_base;

typedef struct {
    const ff_thread *thread;
    uint64_t position;      /* of the instruction in the innermost frame */
    const ff_frame *frames; /* innermost first, inlined ones included */
    size_t count;           /* at least 1 */
    ff_stack_base base;
} ff_stack;

/* The stack while the instruction at `position` runs. If `thread` is not NULL and another thread
 * ran that instruction, it is the stack of that thread's latest one before it. A function that left
 * by a tail call is still on the stack. `*stack` lives until the next call.
 *
 * Frames without debug information have no lines, which is no failure; ff_frames_at() says why.
 * FF_ERR_ARGUMENT: the trace has no such position, or the thread has not begun or has ended. */
FF_API ff_status ff_stack_at(ff_stacks *stacks, const ff_thread *thread, uint64_t position,
                             const ff_stack **stack, ff_error *error);

#ifdef __cplusplus
}
#endif

#endif
