/* units.c: OpenMP's units of work: sections, chunks of a loop, and tasks.
 *
 * Threads of a recording take turns, so one often runs all of them. But a unit could have gone to
 * another thread, so it may race with its own thread's *rivals*: the chunks or sections before it,
 * or what a task's parent did while the task was waiting. That holds only until the unit does
 * anything that could order it, and only for memory that every thread would find at that address.
 */
#include "analysis/races/detector.h"

#include "model/space/modules.h"

enum {
    JUDGED_UNITS = 32,      /* of one construct, as their accesses all take the slow way */
    STACK_REACH = 64 << 20, /* no other mapping comes so near the first thread's stack */
};

/* Whether a team of several threads deals out work in the function. The first walk finds out. */
static bool is_dealt_in_a_team(struct race_search *search, const ff_thread *thread,
                               const ff_function *function)
{
    void *first;
    if (!g_hash_table_lookup_extended(search->dealers, function, NULL, &first))
        g_hash_table_insert(search->dealers, (void *)function, first = (void *)thread);
    else if (first && first != thread)
        g_hash_table_insert(search->dealers, (void *)function, first = NULL);
    return !search->is_surveyed || !first;
}

void units_enter(struct follower *follower, const struct context *outer)
{
    struct units *units = &follower->units;
    struct context *context = &follower->context;
    const struct frame *frame = stack_top(follower->stack);
    if (context->role == ROLE_LIBC)
        return;
    units_order(follower);
    /* With its number, a thread can have a part of any array to itself. */
    units->knows_its_number |= context->role == ROLE_NUMBERS;
    if (context->role == ROLE_TASK_WAIT)
        context->rivals = (struct span){units->last_call_end, frame->position};
    if (context->role != ROLE_PROGRAM)
        return;
    units->last_call_end = frame->position;
    units->dealt = 0;
    if (outer->role == ROLE_TASK_WAIT && !units->knows_its_number)
        units->rivals = outer->rivals;
}

void units_leave(struct race_search *search, struct follower *follower)
{
    const struct context *left = &follower->context;
    struct units *units = &follower->units;
    uint64_t position = follower->stack->position;
    if (left->role == ROLE_LIBC || left->role == ROLE_UNSEEN)
        return;
    units_order(follower);
    units->last_call_end = position;
    if (left->role != ROLE_DEALS_WORK) {
        units->dealt = 0;
        return;
    }
    if (units->dealt++ == 0)
        units->first_dealt = position;
    if (is_dealt_in_a_team(search, follower->thread, stack_top(follower->stack)->origin) &&
        !units->knows_its_number && units->dealt <= JUDGED_UNITS)
        units->rivals = (struct span){units->first_dealt, position};
}

/* A global variable, or one in the frames from before the program was called back. The heap is
 * left out, as a thread-local pointer may lead there. */
bool units_share(struct detector *detector, struct follower *follower, uint64_t address)
{
    const struct stack *stack = follower->stack;
    const struct context *context = &follower->context;
    for (guint i = follower->outer_contexts->len; context->role != ROLE_PROGRAM;)
        context = &g_array_index(follower->outer_contexts, struct context, --i);
    if (!context->depth)
        return false;
    struct spaces *spaces = detector->search->spaces;
    uint64_t first_stack = space_of(spaces, follower->space)->first_stack_pointer;
    if (is_on_own_stack(follower, address))
        return address > stack->frames[context->depth - 1].slot;
    if (first_stack - address < STACK_REACH)
        return follower->thread->tid != follower->thread->image->pid;
    if (!follower->units.modules)
        follower->units.modules = modules_of(spaces, follower->thread->image);
    return modules_find(follower->units.modules, moment_before(stack->position), address);
}
