/* stack_model.h: what the files of the call-stack model share. Private to them.
 *
 * A run's last instruction says how control left it, but only the next run says where it went. So
 * a thread holds a pending transfer, which is settled when it lands. */
#pragma once

#include "analysis/stack.h"

enum { RETURN_ADDRESS_SIZE = 8 };

typedef enum {
    TRANSFER_JUMP, /* direct, or none at all */
    TRANSFER_INDIRECT,
    /* Those below need settling even if they land in the function that they left. */
    TRANSFER_UNWIND, /* the stack pointer is not where the innermost frame could have put it */
    TRANSFER_CALL,
    TRANSFER_TAIL_CALL,   /* into a PLT stub */
    TRANSFER_SIGNAL_EXIT, /* from a handler to the system call that ends it */
    /* Those below can land on an empty stack. */
    TRANSFER_RETURN, /* from the outermost frame */
    TRANSFER_SIGNAL,
    TRANSFER_START,
    TRANSFER_GAP, /* out of code that was not recorded */
} transfer_kind;

struct transfer {
    transfer_kind kind;
    uint8_t site_index;
    const ff_block *site;
    uint64_t slot;                   /* of a call that has not reached its callee */
    const struct function *returner; /* in TRANSFER_RETURN */
};

/* What a signal handler has to go back to. */
struct interruption {
    uint64_t handler_slot, address;
    struct transfer transfer;
};

struct thread_model {
    struct stack stack;
    size_t capacity;
    uint64_t stack_pointer; /* 0 until it is known */
    struct transfer transfer;
    GArray *interruptions;
    bool active;
};

struct block_code {
    const struct function *function; /* NULL until the block is first seen */
    uint8_t count, last_kind;
    uint8_t own_count; /* of instructions before it falls into another function */
};

struct stack_model {
    const struct view *view;
    struct stack_visitor visitor;
    void *state;
    struct thread_model *threads;
    struct block_code *blocks;
    GHashTable *suspended; /* for each image, a GTree of GArrays of frames by stack pointer */
    GQueue forks;
};

/* The first instruction after a transfer. */
struct landing {
    const struct function *function;
    const ff_mapping *mapping;
    uint64_t address;
};

static inline void stack_push(struct stack_model *model, struct thread_model *thread,
                              const struct frame *frame)
{
    struct stack *stack = &thread->stack;
    if (stack->depth == thread->capacity) {
        thread->capacity = MAX(thread->capacity * 2, 32);
        stack->frames = g_renew(struct frame, stack->frames, thread->capacity);
    }
    stack->frames[stack->depth++] = *frame;
    if (model->visitor.enter)
        model->visitor.enter(model->state, stack);
}

static inline void stack_pop_to(struct stack_model *model, struct thread_model *thread,
                                size_t depth)
{
    for (; thread->stack.depth > depth; thread->stack.depth--)
        if (model->visitor.leave)
            model->visitor.leave(model->state, &thread->stack);
}

/* stack_transfers.c */
void stack_land(struct stack_model *model, struct thread_model *thread,
                const struct landing *landing);
void stack_return(struct stack_model *model, struct thread_model *thread);

/* stack_switches.c */
/* Unwinds to the frame that the landing is in, on this stack or a suspended one, if any is. */
bool stack_find_frame(struct stack_model *model, struct thread_model *thread,
                      const struct function *function);
void stack_suspend(struct stack_model *model, struct thread_model *thread);
GArray *stack_copy(const struct stack *stack);
void stack_resume(struct stack_model *model, struct thread_model *thread, const GArray *frames);

/* stack_events.c */
void stack_follow_event(struct stack_model *model, struct thread_model *thread,
                        const ff_event *event);
void stack_forget_forks(struct stack_model *model);
