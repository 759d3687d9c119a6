/* stack_describe.c: a thread's stack as people read it, with lines and inlined frames. */
#include "model/stack/stack_model.h"

struct site {
    const ff_mapping *mapping;
    uint64_t address; /* 0 if it is not known */
};

static struct site site_of(const ff_block *block, unsigned index)
{
    return (struct site){block->mapping, block->instructions[index].address};
}

static struct site transfer_site(const struct transfer *transfer)
{
    if (!transfer->site)
        return (struct site){0};
    return (struct site){transfer->site_mapping,
                         transfer->site->instructions[transfer->site_index].address +
                             block_shift(transfer->site, transfer->site_mapping)};
}

/* A signal may come between a call and its callee. The caller is then still at the call. */
static struct site interrupted_site(const struct stack_model *model,
                                    const struct thread_model *thread, const struct frame *handler)
{
    const struct frame *frame = handler - 1;
    for (guint i = thread->interruptions ? thread->interruptions->len : 0; i-- > 0;) {
        const struct interruption *saved =
            &g_array_index(thread->interruptions, struct interruption, i);
        if (saved->handler_slot != handler->slot)
            continue;
        if (saved->transfer.kind == TRANSFER_CALL || saved->transfer.kind == TRANSFER_TAIL_CALL)
            return transfer_site(&saved->transfer);
        if (stack_owner_of(model, &thread->stack, frame->mapping, saved->address) ==
            frame->function)
            return (struct site){frame->mapping, saved->address};
        break;
    }
    return (struct site){0};
}

/* Where the frame below `callee` has got to. */
static struct site caller_site(const struct stack_model *model, const struct thread_model *thread,
                               const struct frame *callee)
{
    if (callee->kind == FRAME_SIGNAL)
        return interrupted_site(model, thread, callee);
    /* In a circle of tail calls, the site is in a frame that was dropped. */
    if (!callee->site || callee->origin != callee[-1].function)
        return (struct site){0};
    return (struct site){callee->site_mapping, frame_site_address(callee)};
}

static void add_frames(ff_symbolizer *symbols, const struct frame *frame, struct site site,
                       GArray *frames)
{
    if (site.address) {
        symbolizer_append_frames(symbols, site.mapping, site.address, frames, NULL);
    } else {
        ff_frame bare = {.mapping = frame->mapping};
        g_array_append_val(frames, bare);
    }
    /* A NAME.cold part goes by its owner's name. */
    ff_frame *last = &g_array_index(frames, ff_frame, frames->len - 1);
    last->function = frame->function;
    last->name = frame->function->name;
}

ff_stack_base stack_model_describe(struct stack_model *model, const ff_thread *running,
                                   const ff_run *run, unsigned index, GArray *frames)
{
    ff_symbolizer *symbols = model->view->symbols;
    struct thread_model *thread = stack_arrive(model, running, run);
    const struct stack *stack = &thread->stack;
    struct site site = site_of(run->block, index);
    if (stack_owner_of(model, stack, site.mapping, site.address) != stack_top(stack)->function) {
        /* A stub, the end of a signal handler, or a function that the run has fallen into. */
        symbolizer_append_frames(symbols, site.mapping, site.address, frames, NULL);
        site =
            thread->transfer.kind == TRANSFER_JUMP
                ? site_of(run->block,
                          run->first + count_in_function(model->view, run->block, run->first) - 1)
                : transfer_site(&thread->transfer);
    }
    for (size_t depth = stack->depth; depth > 0; depth--) {
        const struct frame *frame = &stack->frames[depth - 1];
        add_frames(symbols, frame, site, frames);
        if (depth > 1)
            site = caller_site(model, thread, frame);
    }
    frame_kind outermost = stack->frames[0].kind;
    if (outermost == FRAME_START)
        return FF_STACK_THREAD;
    return outermost == FRAME_COROUTINE ? FF_STACK_COROUTINE : FF_STACK_UNKNOWN;
}
