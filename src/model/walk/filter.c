/* filter.c: follow which threads are inside the selected function and module.
 *
 * A function is on the stack while its own code runs, and then until the stack pointer rises above
 * where that code left it. No call is paired with a return, so longjmp, exceptions, tail calls and
 * traces that begin inside the function need no special case. */
#include "model/walk/filter.h"

#include "model/lineage.h"

enum { RETURN_ADDRESS_SIZE = 8 };

struct thread_state {
    bool inside;
    bool passed;            /* its latest instruction */
    uint64_t frame;         /* the function has left once the stack pointer is above this */
    uint64_t handler_frame; /* the same for a signal handler on a higher stack; else 0 */
    uint64_t stack_pointer;
};

struct block_facts {
    bool known, in_module;
    uint8_t function_start; /* the first of its instructions in the function, or its count */
};

/* A fork made inside the function, which is then on the child's stack too. */
struct fork_site {
    const ff_image *image;
    struct thread_state state;
};

struct filter {
    const struct view *view;
    struct thread_state *threads;
    struct block_facts *blocks;
    GArray *forks;
};

struct filter *filter_new(const struct view *view)
{
    struct filter *filter = g_new(struct filter, 1);
    filter->view = view;
    filter->threads = g_new0(struct thread_state, trace_thread_count(view->trace));
    filter->blocks = g_new0(struct block_facts, ff_trace_block_count(view->trace));
    filter->forks = g_array_new(FALSE, FALSE, sizeof(struct fork_site));
    return filter;
}

void filter_free(struct filter *filter)
{
    if (!filter)
        return;
    g_free(filter->threads);
    g_free(filter->blocks);
    g_array_unref(filter->forks);
    g_free(filter);
}

static uint8_t find_function_start(const struct view *view, const ff_block *block)
{
    const struct function *previous = NULL;
    uint8_t index = 0;
    for (; view->functions && index < block->count; index++) {
        const struct function *function =
            symbolizer_function(view->symbols, block->mapping, block->instructions[index].address);
        if (function != previous && view_selects_function(view, function))
            break;
        previous = function;
    }
    return index;
}

static const struct block_facts *facts_of(struct filter *filter, const ff_block *block)
{
    struct block_facts *facts = &filter->blocks[block->id];
    if (!facts->known) {
        const ff_module *module = block->mapping ? block->mapping->module : NULL;
        *facts = (struct block_facts){true, view_selects_module(filter->view, module),
                                      find_function_start(filter->view, block)};
    }
    return facts;
}

static void move_stack_pointer(struct thread_state *state, uint64_t stack_pointer)
{
    state->stack_pointer = stack_pointer;
    if (stack_pointer > MAX(state->frame, state->handler_frame))
        state->inside = false;
    if (!state->inside || stack_pointer <= state->frame)
        state->handler_frame = 0;
}

static unsigned follow_function(struct thread_state *state, const ff_run *run, unsigned start)
{
    unsigned end = run->first + run->count;
    unsigned outside = state->inside ? 0 : CLAMP(start, run->first, end) - run->first;
    move_stack_pointer(state, run->stack_pointer);
    if (!state->inside && start < end) {
        ff_instruction_kind last = run->block->instructions[end - 1].kind;
        bool calls = last == FF_INSTRUCTION_CALL || last == FF_INSTRUCTION_CALL_INDIRECT;
        state->inside = last != FF_INSTRUCTION_RETURN;
        state->frame = run->stack_pointer + (calls ? RETURN_ADDRESS_SIZE : 0);
    }
    return outside;
}

unsigned filter_run(struct filter *filter, const ff_thread *thread, const ff_run *run)
{
    struct thread_state *state = &filter->threads[thread->index];
    const struct block_facts *facts = facts_of(filter, run->block);
    unsigned failing =
        filter->view->functions ? follow_function(state, run, facts->function_start) : 0;
    if (!facts->in_module)
        failing = run->count;
    state->passed = failing < run->count;
    return failing;
}

bool filter_accesses(struct filter *filter, const ff_thread *thread, const ff_run *run)
{
    const struct block_facts *facts = facts_of(filter, run->block);
    return facts->in_module &&
           (filter->threads[thread->index].inside || run->first >= facts->function_start);
}

void filter_resume(struct filter *filter, const ff_thread *thread)
{
    filter->threads[thread->index].passed = true;
}

static void inherit_from_fork(struct filter *filter, const ff_thread *thread,
                              uint64_t stack_pointer)
{
    if (thread->image->origin != FF_IMAGE_FORK && thread->image->origin != FF_IMAGE_VFORK)
        return;
    for (guint i = filter->forks->len; i-- > 0;) {
        const struct fork_site *site = &g_array_index(filter->forks, struct fork_site, i);
        if (site->image == thread->image->parent && site->state.stack_pointer == stack_pointer) {
            filter->threads[thread->index] = site->state;
            g_array_remove_index(filter->forks, i);
            return;
        }
    }
}

bool filter_event(struct filter *filter, const ff_thread *thread, const ff_event *event)
{
    struct thread_state *state = &filter->threads[thread->index];
    switch (event->type) {
    case FF_EVENT_THREAD_START:
        inherit_from_fork(filter, thread, event->resume.stack_pointer);
        return true;
    case FF_EVENT_REGION_END:
        state->inside = false;
        return true;
    case FF_EVENT_THREAD_END:
    case FF_EVENT_REGION_START:
    case FF_EVENT_RENAME:
        return true;
    case FF_EVENT_SYSCALL:
        if (state->inside && syscall_may_fork(event->syscall.number))
            g_array_append_vals(filter->forks, &(struct fork_site){thread->image, *state}, 1);
        return state->passed;
    case FF_EVENT_SIGNAL:
        if (state->inside && event->signal.handler_stack_pointer > state->frame)
            state->handler_frame = MAX(state->handler_frame,
                                       event->signal.handler_stack_pointer + RETURN_ADDRESS_SIZE);
        return state->passed;
    default:
        return state->passed;
    }
}
