/* stack.h: the call stack of each thread, followed through a trace.
 *
 * The innermost frame is always that of the code that runs, but for three things that get no frame:
 * a PLT stub or retpoline counts as its caller, a NAME.cold part as NAME, and the return from a
 * signal handler as the handler. Every frame that is entered is also left, innermost first. */
#pragma once

#include "model/placed_notes.h"
#include "model/select.h"

#include <footfall/stacks.h>

typedef enum {
    /* These are calls. */
    FRAME_CALL,
    FRAME_TAIL_CALL, /* its caller stays on the stack, unless tail calls go round in a circle */
    FRAME_BINDING,   /* the loader's lazy binding; the real callee follows it */
    FRAME_SIGNAL,    /* a handler, on top of what it interrupted */
    FRAME_COROUTINE, /* the first function on a new stack */
    /* These are not. */
    FRAME_PART,  /* code that another function jumped to without leaving its own frame */
    FRAME_START, /* where a thread began */
    FRAME_FOUND, /* called before the recording shows; always outermost */
} frame_kind;

#define FRAME_UNKNOWN_SLOT UINT64_MAX

struct frame {
    const ff_function *function;
    /* Who called or jumped to it, or NULL. For FRAME_FOUND: what returned into it, or NULL. */
    const ff_function *origin;
    const ff_mapping *mapping; /* of `function` */
    /* The call or jump is instruction `site_index` of `site`, which is NULL if it was not seen. */
    const ff_block *site;           /* an `original` */
    const ff_mapping *site_mapping; /* where this process has it */
    uint64_t slot;                  /* the address of its return address, or FRAME_UNKNOWN_SLOT */
    uint64_t position;              /* of its first instruction */
    uint8_t site_index;
    uint8_t kind;  /* frame_kind */
    bool selected; /* its first instruction was */
    bool resumed;  /* entered before: a coroutine goes on, or a forked child inherits it */
};

/* The run-time address of the call or jump. The frame must have a site. */
static inline uint64_t frame_site_address(const struct frame *frame)
{
    return frame->site->instructions[frame->site_index].address +
           block_shift(frame->site, frame->site_mapping);
}

/* Whether entering the frame adds one to the function's number of calls. */
static inline bool frame_is_call(const struct frame *frame)
{
    return frame->kind <= FRAME_COROUTINE && !frame->resumed;
}

struct stack {
    const ff_thread *thread;
    struct frame *frames; /* outermost first */
    size_t depth;
    uint64_t position; /* of what is being reported; after a leave, that of what follows it */
    bool selected;     /* likewise */
    void *user;        /* the visitor's; starts as NULL */
};

/* The stack is not empty in `enter` and `leave`, nor in `batch` for FF_BATCH_RUNS. */
static inline const struct frame *stack_top(const struct stack *stack)
{
    return &stack->frames[stack->depth - 1];
}

/* Any of these may be NULL. They are called outside the selection too: see `selected`. */
struct stack_visitor {
    void (*enter)(void *state, struct stack *stack); /* of stack_top() */
    void (*leave)(void *state, struct stack *stack); /* which is still on the stack */
    /* Batches, cut so that the stack is the same throughout each. An event comes before what it
     * does to the stack, but FF_EVENT_THREAD_END after. Returns as a walk_visitor does. */
    ff_status (*batch)(void *state, struct stack *stack, const ff_batch *batch, ff_error *error);
    void (*done)(void *state, struct stack *stack); /* the last call for a thread */
};

/* ---- The model. Most users have stack_walk() feed it. ---- */

struct stack_model;

struct stack_model *stack_model_new(const struct view *view, const struct stack_visitor *visitor,
                                    void *state);
/* Takes each thread's batches in order. They may start anywhere. */
ff_status stack_model_feed(struct stack_model *model, const ff_batch *batch, bool selected,
                           ff_error *error);
/* As of the thread's latest instruction, or after it if that was a return. */
const struct stack *stack_model_stack(struct stack_model *model, const ff_thread *thread);
/* Leaves the frames that remain, then frees the model. Accepts NULL. */
void stack_model_finish(struct stack_model *model);

/* Appends to an array of ff_frame the stack while instruction `index` of the block runs. `run` must
 * be the next that the model is fed of that thread. */
ff_stack_base stack_model_describe(struct stack_model *model, const ff_thread *running,
                                   const ff_run *run, unsigned index, GArray *frames);

/* ---- Checkpoints, for a model whose visitor keeps nothing ---- */

struct stack_checkpoint;

struct stack_checkpoint *stack_model_save(const struct stack_model *model);
void stack_model_restore(struct stack_model *model, const struct stack_checkpoint *saved);
size_t stack_checkpoint_size(const struct stack_checkpoint *saved); /* in bytes, roughly */
void stack_checkpoint_free(struct stack_checkpoint *saved);
