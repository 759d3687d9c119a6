/* stack_model.h: what the files of the call-stack model share. Private to them.
 *
 * A run's last instruction says how control left it, but only the next run says where it went. So
 * a thread holds a pending transfer, which is settled when it lands. */
#pragma once

#include "abi/stack_switch.h"
#include "model/stack/stack.h"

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
    const ff_mapping *site_mapping;
    uint64_t slot;               /* of a call that has not reached its callee */
    const ff_function *returner; /* in TRANSFER_RETURN */
};

/* What a signal handler has to go back to. */
struct interruption {
    uint64_t handler_slot, address, left_at;
    struct transfer transfer;
};

struct thread_model {
    struct stack stack;
    size_t capacity;
    uint64_t stack_pointer; /* 0 until it is known */
    /* While a load of the stack pointer may lead to a far transfer: what that was before; else 0.
     */
    uint64_t left_at;
    /* The latest call on other memory: the depth and the stack pointer before it, and its slot. */
    size_t detour_depth;
    uint64_t detour_from, detour_slot;
    struct transfer transfer;
    GArray *interruptions;
    bool active;
};

/* Ends a stretch of runs that lie in one function, of which only the last can leave its frame. */
struct cut {
    uint32_t runs, instructions, accesses; /* from the start of the batch */
    uint16_t last_kind;                    /* ff_instruction_kind */
    uint16_t
        is_unusual; /* it is one run, which falls into another function or loads the stack pointer
                     */
};

struct block_code {
    const ff_function *function; /* NULL until the block is first seen */
    bool is_stub;
};

struct stack_model {
    const struct view *view;
    struct stack_visitor visitor;
    void *state;
    struct thread_model *threads;
    uint32_t thread_count;
    struct block_code *blocks;
    struct block_shape *shapes; /* only for the thread that finds the cuts */
    GArray *cuts;
    GHashTable *suspended; /* for each image, a GTree of GArrays of frames by stack pointer */
    GQueue forks;
};

/* The first instruction after a transfer. */
struct landing {
    const ff_function *function;
    const ff_mapping *mapping;
    uint64_t address;
    bool is_stub;
};

/* Fill in the frame that the first returns, then call the second. */
static inline struct frame *stack_grow(struct thread_model *thread)
{
    struct stack *stack = &thread->stack;
    if (G_UNLIKELY(stack->depth == thread->capacity)) {
        thread->capacity = MAX(thread->capacity * 2, 32);
        stack->frames = g_renew(struct frame, stack->frames, thread->capacity);
    }
    return &stack->frames[stack->depth++];
}

static inline void stack_report_entry(struct stack_model *model, struct thread_model *thread)
{
    if (model->visitor.enter)
        model->visitor.enter(model->state, &thread->stack);
}

static inline void stack_enter(struct stack_model *model, struct thread_model *thread,
                               const struct landing *landing, frame_kind kind,
                               const ff_function *origin, uint64_t slot)
{
    struct frame *frame = stack_grow(thread);
    frame->function = landing->function;
    frame->origin = origin;
    frame->mapping = landing->mapping;
    frame->site = thread->transfer.site;
    frame->site_mapping = thread->transfer.site_mapping;
    frame->slot = slot;
    frame->position = thread->stack.position;
    frame->site_index = thread->transfer.site_index;
    frame->kind = kind;
    frame->selected = thread->stack.selected;
    frame->resumed = false;
    stack_report_entry(model, thread);
}

static inline void stack_pop_to(struct stack_model *model, struct thread_model *thread,
                                size_t depth)
{
    for (; thread->stack.depth > depth; thread->stack.depth--)
        if (model->visitor.leave)
            model->visitor.leave(model->state, &thread->stack);
}

/* stack_model.c */
/* The function that code counts as. */
const ff_function *stack_owner_of(const struct stack_model *model, const struct stack *stack,
                                  const ff_mapping *mapping, uint64_t address);
/* Settles the transfer that leads to the thread's next run. Feeding that run does the same. */
struct thread_model *stack_arrive(struct stack_model *model, const ff_thread *thread,
                                  const ff_run *run);
ff_status stack_feed_cut(struct stack_model *model, const ff_batch *batch, const struct cut *cuts,
                         bool selected, ff_error *error);

/* stack_cuts.c */
struct block_shape *block_shapes_new(const struct view *view); /* free with g_free */
/* For FF_BATCH_RUNS. `cuts` has room for one for each run. Returns how many there are. */
size_t find_cuts(const struct view *view, struct block_shape *shapes, const ff_batch *batch,
                 struct cut *cuts);
/* How many instructions from `first` on lie in the same function as it does. */
uint8_t count_in_function(const struct view *view, const ff_block *block, unsigned first);
bool loads_stack_pointer(const ff_block *block, unsigned first, unsigned count);

/* stack_transfers.c */
void stack_land(struct stack_model *model, struct thread_model *thread,
                const struct landing *landing);
void stack_return(struct stack_model *model, struct thread_model *thread);

/* stack_switches.c */
/* Unwinds to the frame that the landing is in, on this stack or a suspended one, if any is. */
bool stack_find_frame(struct stack_model *model, struct thread_model *thread,
                      const ff_function *function);
/* For a call that follows a load of the stack pointer. */
void stack_note_detour(struct thread_model *thread);
void stack_suspend(struct stack_model *model, struct thread_model *thread);
GArray *stack_copy(const struct stack *stack);
void stack_resume(struct stack_model *model, struct thread_model *thread, const GArray *frames,
                  size_t depth);
GHashTable *suspended_table_new(void);
GTree *suspended_copy(GTree *stacks);

/* stack_events.c */
void stack_follow_event(struct stack_model *model, struct thread_model *thread,
                        const ff_event *event);
void stack_forget_forks(GQueue *forks);
