/* stack_events.c: what signals, forks and gaps in the recording do to a call stack. */
#include "model/lineage.h"
#include "model/stack/stack_model.h"

/* Handlers that leave by longjmp and children on a stack of their own never claim theirs. */
enum { MOST_INTERRUPTIONS = 256, MOST_FORKS = 1024 };

/* Counted by reference, since checkpoints share them. */
struct fork_site {
    const ff_image *image;
    uint64_t stack_pointer;
    GArray *frames;
};

static void fork_site_clear(void *site)
{
    g_array_unref(((struct fork_site *)site)->frames);
}

static void fork_site_release(void *site)
{
    g_rc_box_release_full(site, fork_site_clear);
}

void stack_forget_forks(GQueue *forks)
{
    g_queue_clear_full(forks, fork_site_release);
}

static void note_fork(struct stack_model *model, const struct thread_model *thread)
{
    struct fork_site site = {thread->stack.thread->image, thread->stack_pointer,
                             stack_copy(&thread->stack)};
    g_queue_push_tail(&model->forks, g_rc_box_dup(sizeof site, &site));
    if (model->forks.length > MOST_FORKS)
        fork_site_release(g_queue_pop_head(&model->forks));
}

/* A forked child has the stack that forked, and its parent's coroutines. */
static void start_thread(struct stack_model *model, struct thread_model *thread)
{
    const ff_image *image = thread->stack.thread->image;
    stack_pop_to(model, thread, 0);
    thread->transfer = (struct transfer){.kind = TRANSFER_START};
    if (image->origin != FF_IMAGE_FORK && image->origin != FF_IMAGE_VFORK)
        return;
    for (GList *link = model->forks.head; link; link = link->next) {
        struct fork_site *site = link->data;
        if (site->image != image->parent || site->stack_pointer != thread->stack_pointer)
            continue;
        stack_resume(model, thread, site->frames, site->frames->len);
        thread->transfer.kind = TRANSFER_JUMP;
        fork_site_release(site);
        g_queue_delete_link(&model->forks, link);
        GTree *coroutines = g_hash_table_lookup(model->suspended, image->parent);
        if (coroutines)
            g_hash_table_insert(model->suspended, (void *)image, suspended_copy(coroutines));
        return;
    }
}

static void start_handler(struct thread_model *thread, const ff_event *event)
{
    struct interruption interruption = {event->signal.handler_stack_pointer,
                                        event->signal.interrupted_address, thread->left_at,
                                        thread->transfer};
    if (!thread->interruptions)
        thread->interruptions = g_array_new(FALSE, FALSE, sizeof interruption);
    if (thread->interruptions->len == MOST_INTERRUPTIONS)
        g_array_remove_index(thread->interruptions, 0);
    g_array_append_val(thread->interruptions, interruption);
    thread->transfer = (struct transfer){.kind = TRANSFER_SIGNAL};
    thread->stack_pointer = interruption.handler_slot;
    thread->left_at = 0;
}

/* A handler may change where the thread goes on, which is then like a longjmp. */
static void end_handler(struct stack_model *model, struct thread_model *thread,
                        const ff_event *event)
{
    const struct stack *stack = &thread->stack;
    uint64_t slot = thread->stack_pointer - RETURN_ADDRESS_SIZE;
    bool known = stack->depth > 0 && stack_top(stack)->kind == FRAME_SIGNAL;
    thread->transfer = (struct transfer){.kind = TRANSFER_UNWIND};
    thread->stack_pointer = event->resume.stack_pointer;
    if (!known)
        return;
    stack_pop_to(model, thread, stack->depth - 1);
    for (guint i = thread->interruptions ? thread->interruptions->len : 0; i-- > 0;) {
        struct interruption *saved = &g_array_index(thread->interruptions, struct interruption, i);
        if (saved->handler_slot != slot)
            continue;
        if (saved->address == event->resume.address &&
            (stack->depth > 0 || saved->transfer.kind >= TRANSFER_RETURN))
            thread->transfer = saved->transfer;
        thread->left_at = saved->left_at;
        g_array_remove_index(thread->interruptions, i);
        return;
    }
}

void stack_follow_event(struct stack_model *model, struct thread_model *thread,
                        const ff_event *event)
{
    switch (event->type) {
    case FF_EVENT_THREAD_START:
        thread->stack_pointer = event->resume.stack_pointer;
        start_thread(model, thread);
        break;
    case FF_EVENT_REGION_END:
        /* A region that ends at a far transfer may be a coroutine's, which will go on. */
        if (thread->transfer.kind == TRANSFER_UNWIND && thread->left_at)
            stack_suspend(model, thread);
        thread->left_at = 0;
        break;
    case FF_EVENT_REGION_START:
        thread->stack_pointer = event->resume.stack_pointer;
        thread->transfer = (struct transfer){.kind = TRANSFER_GAP};
        break;
    case FF_EVENT_SYSCALL:
        if (syscall_may_fork(event->syscall.number) && thread->stack.depth > 0)
            note_fork(model, thread);
        break;
    case FF_EVENT_SIGNAL:
        if (event->signal.handler)
            start_handler(thread, event);
        break;
    case FF_EVENT_SIGNAL_RETURN:
        end_handler(model, thread, event);
        break;
    default:
        break;
    }
}
