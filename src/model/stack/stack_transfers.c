/* stack_transfers.c: decide what a call, jump or return did to the stack.
 *
 * The stack pointer decides. A frame's slot is where its return address lies: a jump that leaves
 * the stack pointer there is a tail call, and a return that leaves it just above is the frame's. */
#include "model/image.h"
#include "model/stack/stack_model.h"

#include <elf.h>

enum {
    LONGEST_TAIL_CHAIN = 32,
    /* An indirect jump that leaves a function farther than this from its slot changes stacks. */
    LARGEST_JUMPING_FRAME = 4096,
};

static bool at_entry(const struct landing *landing)
{
    return function_offset(landing->function, landing->mapping, landing->address) == 0;
}

/* The index of the outermost frame that the next return ends. */
static size_t chain_start(const struct stack *stack)
{
    size_t index = stack->depth - 1;
    while (index > 0 && (stack->frames[index].kind == FRAME_TAIL_CALL ||
                         stack->frames[index].kind == FRAME_PART))
        index--;
    return index;
}

/* The depth at which the function is innermost in that chain, or 0. */
static size_t depth_in_chain(const struct stack *stack, const ff_function *function)
{
    for (size_t start = chain_start(stack), depth = stack->depth; depth > start; depth--)
        if (stack->frames[depth - 1].function == function)
            return depth;
    return 0;
}

void stack_return(struct stack_model *model, struct thread_model *thread)
{
    struct stack *stack = &thread->stack;
    uint64_t slot = stack_top(stack)->slot;
    if (slot == FRAME_UNKNOWN_SLOT ? thread->left_at != 0
                                   : slot != thread->stack_pointer - RETURN_ADDRESS_SIZE) {
        thread->transfer.kind = TRANSFER_UNWIND;
        return;
    }
    thread->left_at = 0;
    size_t start = chain_start(stack);
    const struct frame *frame = &stack->frames[start];
    if (frame->kind == FRAME_SIGNAL) {
        thread->transfer.kind = TRANSFER_SIGNAL_EXIT;
        start++;
    } else if (start == 0) {
        thread->transfer.kind = TRANSFER_RETURN;
        thread->transfer.returner = frame->function;
    } else if (!frame->site) {
        thread->transfer.kind = TRANSFER_UNWIND;
    }
    stack_pop_to(model, thread, start);
}

/* The depth of the outermost frame in the chain that --function selects, or 0. */
static size_t selected_depth(const struct view *view, const struct stack *stack, size_t start)
{
    for (size_t index = start; view->functions && index < stack->depth; index++)
        if (view_selects_function(view, stack->frames[index].function))
            return index + 1;
    return 0;
}

/* Endless tail calls take no stack in the program, and must take none here. The selected
 * function is never among the frames that are dropped for it. */
static void tail_call(struct stack_model *model, struct thread_model *thread,
                      const struct landing *landing, frame_kind kind, uint64_t slot)
{
    struct stack *stack = &thread->stack;
    const ff_function *caller = stack_top(stack)->function;
    size_t start = chain_start(stack), again = depth_in_chain(stack, landing->function);
    size_t kept = again ? MAX(again - 1, start + 1) : start + LONGEST_TAIL_CHAIN;
    stack_pop_to(model, thread, MAX(kept, selected_depth(model->view, stack, start)));
    stack_enter(model, thread, landing, kind, caller, slot);
}

/* Starts a stack whose outer frames are not known. */
static void begin_stack(struct stack_model *model, struct thread_model *thread,
                        const struct landing *landing, frame_kind kind_at_entry)
{
    const ff_function *returner = thread->transfer.returner;
    thread->transfer.site = NULL;
    if (at_entry(landing))
        stack_enter(model, thread, landing, kind_at_entry, NULL,
                    thread->stack_pointer ? thread->stack_pointer : FRAME_UNKNOWN_SLOT);
    else
        stack_enter(model, thread, landing, FRAME_FOUND, returner, FRAME_UNKNOWN_SLOT);
}

/* Some runtimes move a frame's return address to add or drop arguments. Returns false if the
 * landing cannot be explained on this stack. */
static bool land_nearby(struct stack_model *model, struct thread_model *thread,
                        const struct landing *landing)
{
    const struct stack *stack = &thread->stack;
    const struct frame *top = stack_top(stack);
    bool is_below = top->slot - thread->stack_pointer <= LARGEST_JUMPING_FRAME;
    bool is_above = top->slot != FRAME_UNKNOWN_SLOT &&
                    thread->stack_pointer - top->slot <= LARGEST_JUMPING_FRAME;
    bool is_entry = at_entry(landing);
    size_t start = chain_start(stack);
    if (!is_entry && (is_below || is_above) && start > 0 &&
        stack->frames[start - 1].function == landing->function)
        stack_pop_to(model, thread, start);
    else if (!is_entry && top->function == landing->function)
        return true;
    else if (is_below || (is_above && is_entry))
        tail_call(model, thread, landing, FRAME_PART, top->slot);
    else
        return false;
    return true;
}

/* The dynamic loader ends by jumping to the program, and is then no more its caller than the
 * kernel is. */
static bool leaves_the_loader(const struct thread_model *thread, const struct landing *landing)
{
    const struct stack *stack = &thread->stack;
    if (thread->transfer.kind < TRANSFER_INDIRECT || chain_start(stack) != 0 ||
        landing->function->module == stack->frames[0].function->module)
        return false;
    return stack->frames[0].kind == FRAME_START ||
           landing->address == image_auxv(stack->thread->image, AT_ENTRY);
}

static void land_at_start(struct stack_model *model, struct thread_model *thread,
                          const struct landing *landing)
{
    stack_pop_to(model, thread, 0);
    thread->transfer.site = NULL;
    stack_enter(model, thread, landing, FRAME_START, NULL, FRAME_UNKNOWN_SLOT);
}

/* longjmp, exceptions and coroutines. */
static void land_far(struct stack_model *model, struct thread_model *thread,
                     const struct landing *landing)
{
    bool is_entry = at_entry(landing);
    if (!is_entry && stack_find_frame(model, thread, landing->function))
        return;
    if (thread->stack.depth > 0 && leaves_the_loader(thread, landing)) {
        land_at_start(model, thread, landing);
        return;
    }
    bool is_new_stack = thread->left_at &&
                        stack_has_moved(thread->left_at, thread->stack_pointer) &&
                        (is_entry || thread->stack.depth == 0 ||
                         stack_top(&thread->stack)->function != landing->function);
    if (!is_new_stack && thread->stack.depth > 0 && land_nearby(model, thread, landing))
        return;
    stack_suspend(model, thread);
    begin_stack(model, thread, landing, FRAME_COROUTINE);
}

/* The loader has found the function, and jumps to it as if the stub had. */
static void finish_binding(struct stack_model *model, struct thread_model *thread,
                           const struct landing *landing)
{
    const struct stack *stack = &thread->stack;
    struct frame binding = *stack_top(stack);
    stack_pop_to(model, thread, stack->depth - 1);
    thread->transfer.site = binding.site;
    thread->transfer.site_mapping = binding.site_mapping;
    thread->transfer.site_index = binding.site_index;
    if (binding.site->instructions[binding.site_index].kind < FF_INSTRUCTION_CALL)
        tail_call(model, thread, landing, FRAME_TAIL_CALL, binding.slot);
    else
        stack_enter(model, thread, landing, FRAME_CALL, binding.origin, binding.slot);
}

static void land_jump(struct stack_model *model, struct thread_model *thread,
                      const struct landing *landing)
{
    const struct stack *stack = &thread->stack;
    const struct frame *top = stack_top(stack);
    uint64_t stack_pointer = thread->stack_pointer;
    bool is_entry = at_entry(landing);
    size_t back = is_entry ? 0 : depth_in_chain(stack, landing->function);
    if (back)
        stack_pop_to(model, thread, back);
    else if (leaves_the_loader(thread, landing))
        land_at_start(model, thread, landing);
    else if (stack_pointer == top->slot && top->kind == FRAME_BINDING)
        finish_binding(model, thread, landing);
    else if (stack_pointer == top->slot || (top->slot == FRAME_UNKNOWN_SLOT && is_entry))
        tail_call(model, thread, landing, FRAME_TAIL_CALL, stack_pointer);
    else if (thread->transfer.kind == TRANSFER_JUMP && stack_pointer < top->slot)
        tail_call(model, thread, landing, FRAME_PART, top->slot);
    else
        land_far(model, thread, landing);
}

/* A stub that has pushed its arguments for the loader goes there, and not to the callee. */
static void land_call(struct stack_model *model, struct thread_model *thread,
                      const struct landing *landing)
{
    const ff_function *caller = stack_top(&thread->stack)->function;
    uint64_t slot = thread->transfer.slot;
    if (thread->transfer.kind == TRANSFER_TAIL_CALL && landing->function == caller &&
        !at_entry(landing))
        return; /* a computed goto, through a retpoline */
    if (thread->stack_pointer != slot)
        stack_enter(model, thread, landing, FRAME_BINDING, caller, slot);
    else if (thread->transfer.kind == TRANSFER_TAIL_CALL)
        tail_call(model, thread, landing, FRAME_TAIL_CALL, slot);
    else
        stack_enter(model, thread, landing, FRAME_CALL, caller, slot);
}

/* Code that was not recorded has either returned or called back. */
static void land_after_gap(struct stack_model *model, struct thread_model *thread,
                           const struct landing *landing)
{
    const struct stack *stack = &thread->stack;
    size_t depth = stack->depth;
    if (at_entry(landing)) {
        while (depth > 0 && stack->frames[depth - 1].slot <= thread->stack_pointer)
            depth--;
        stack_pop_to(model, thread, depth);
    } else if (stack_find_frame(model, thread, landing->function)) {
        return;
    } else {
        stack_pop_to(model, thread, 0);
    }
    begin_stack(model, thread, landing, FRAME_CALL);
}

/* Returns whether the transfer goes on through the stub. */
static bool land_in_stub(struct thread_model *thread)
{
    struct transfer *transfer = &thread->transfer;
    if (transfer->kind <= TRANSFER_INDIRECT && transfer->site)
        transfer->kind = TRANSFER_TAIL_CALL;
    return transfer->kind == TRANSFER_CALL || transfer->kind == TRANSFER_TAIL_CALL;
}

void stack_land(struct stack_model *model, struct thread_model *thread,
                const struct landing *landing)
{
    if (landing->is_stub && land_in_stub(thread))
        return;
    switch (thread->transfer.kind) {
    case TRANSFER_JUMP:
    case TRANSFER_INDIRECT:
        land_jump(model, thread, landing);
        break;
    case TRANSFER_CALL:
    case TRANSFER_TAIL_CALL:
        land_call(model, thread, landing);
        break;
    case TRANSFER_UNWIND:
    case TRANSFER_RETURN:
        land_far(model, thread, landing);
        break;
    case TRANSFER_SIGNAL:
        stack_enter(model, thread, landing, FRAME_SIGNAL, NULL, thread->stack_pointer);
        break;
    case TRANSFER_SIGNAL_EXIT:
        return;
    case TRANSFER_START:
        land_at_start(model, thread, landing);
        break;
    case TRANSFER_GAP:
        land_after_gap(model, thread, landing);
        break;
    }
    if (thread->transfer.kind != TRANSFER_JUMP)
        thread->left_at = 0;
    thread->transfer.kind = TRANSFER_JUMP;
}
