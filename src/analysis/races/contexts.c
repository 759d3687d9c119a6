/* contexts.c: whose code a thread runs: the program's, the C library's or OpenMP's. */
#include "analysis/races/detector.h"

static void push(struct follower *follower, struct context context)
{
    if (!follower->outer_contexts)
        follower->outer_contexts = g_array_new(FALSE, FALSE, sizeof context);
    g_array_append_val(follower->outer_contexts, follower->context);
    context.depth = follower->stack->depth;
    follower->context = context;
}

static struct site *call_of(const struct detector *detector, const struct frame *frame)
{
    return frame->site ? sites_at(detector->search->sites, frame->site, frame->site_index) : NULL;
}

void context_hide(struct detector *detector, struct follower *follower)
{
    struct context context = follower->context;
    bool is_libcs_own = context.role == ROLE_UNSEEN || context.traits & ACCESS_GUARDED;
    context.role = ROLE_UNSEEN;
    if (is_libcs_own)
        context.call = NULL;
    else if (!context.call)
        context.call = call_of(detector, stack_top(follower->stack));
    push(follower, context);
}

void context_scan(struct follower *follower, uint64_t position)
{
    push(follower, follower->context);
    follower->context.string_call = position;
}

/* Whether a function that is called in one role starts another. */
static bool takes_over(enum role inner, enum role outer)
{
    if (outer == ROLE_UNSEEN || inner == outer)
        return false;
    return outer == ROLE_PROGRAM || inner == ROLE_PROGRAM || inner == ROLE_UNSEEN ||
           (outer == ROLE_LIBC && inner == ROLE_OPENMP);
}

static unsigned traits_of(const struct race_search *search, enum role role,
                          const ff_function *function)
{
    switch (role) {
    case ROLE_PROGRAM:
    case ROLE_UNSEEN:
        return 0;
    case ROLE_LIBC:
        return ACCESS_IN_LIBC |
               (g_hash_table_contains(search->locking, function) ? ACCESS_GUARDED : 0);
    case ROLE_DEALS_WORK:
    case ROLE_NO_WAIT:
        return ACCESS_IN_LIBC | ACCESS_GUARDED;
    case ROLE_ACQUIRES:
        return ACCESS_ORDERS | ACCESS_NO_RELEASE;
    case ROLE_RELEASES:
        return ACCESS_ORDERS | ACCESS_NO_ACQUIRE;
    default:
        return ACCESS_ORDERS;
    }
}

void context_enter(struct detector *detector, struct follower *follower)
{
    const struct race_search *search = detector->search;
    const struct frame *frame = stack_top(follower->stack);
    enum role role = role_of(search->roles, frame->function, frame->mapping);
    if (frame->kind == FRAME_BINDING || (role == ROLE_RWLOCK && detector->heap))
        role = ROLE_UNSEEN;
    if (G_LIKELY(!takes_over(role, follower->context.role)) && frame->kind != FRAME_SIGNAL)
        return;
    struct context context = {
        .role = role,
        .traits = traits_of(search, role, frame->function),
        .function = frame->function,
    };
    if (role == ROLE_LIBC)
        context.call = call_of(detector, frame);
    struct context outer = follower->context;
    push(follower, context);
    units_enter(follower, &outer);
}

void context_leave(struct detector *detector, struct follower *follower)
{
    GArray *outer = follower->outer_contexts;
    while (follower->context.depth >= follower->stack->depth) {
        units_leave(detector->search, follower);
        follower->context = g_array_index(outer, struct context, outer->len - 1);
        g_array_set_size(outer, outer->len - 1);
    }
}

/* What the call did before it took the lock is guarded too, but only the next walk knows that. */
void context_note_lock(struct detector *detector, struct follower *follower)
{
    struct context *context = &follower->context;
    if (context->role == ROLE_PROGRAM)
        units_order(follower);
    if (context->role != ROLE_LIBC || context->traits & ACCESS_GUARDED)
        return;
    context->traits |= ACCESS_GUARDED;
    detector->search->has_learned |=
        g_hash_table_add(detector->search->locking, (void *)context->function);
}
