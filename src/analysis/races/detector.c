/* detector.c: one walk in search of races: it turns instructions and events into accesses. */
#include "analysis/races/detector.h"

#include "abi/syscalls.h"
#include "model/lineage.h"
#include "model/space/modules.h"
#include "model/walk/stack_walk.h"

#include <sys/syscall.h>

enum { FUTEX_SIZE = 4 };

/* ---- Instructions ---- */

static void check_access(struct detector *detector, struct follower *follower, const ff_run *run,
                         const ff_access *access, epoch when)
{
    static const uint8_t kinds[] = {[FF_LOAD] = ACCESS_READS,
                                    [FF_STORE] = ACCESS_WRITES,
                                    [FF_MODIFY] = ACCESS_READS | ACCESS_WRITES};
    if (access->kind == FF_LOAD && follower->context.string_call)
        return;
    struct site *site = sites_at(detector->search->sites, run->block, access->instruction);
    unsigned traits = kinds[access->kind];
    if (access->kind == FF_MODIFY && site_decoded(site)->is_locked) {
        if (site->is_fence)
            return;
        traits |= ACCESS_LOCKED;
        if (site->is_blind && follower->context.role == ROLE_PROGRAM)
            traits |= ACCESS_NO_ACQUIRE;
        context_note_lock(detector, follower);
    }
    if (access->size <= WORD_SIZE && !(access->address & (access->size - 1)))
        traits |= ACCESS_WHOLE;
    follower->stack_pointer = run->stack_pointer;
    conflicts_check(detector, follower, span_at(access->address, access->size),
                    (struct access){
                        .when = when,
                        .site = follower->context.call ? follower->context.call : site,
                        .traits = (uint16_t)(traits | follower->context.traits),
                    });
}

/* A place among a batch's runs, which is moved only for the accesses that need it. */
struct run_cursor {
    const ff_run *run;
    const ff_access *first_access;
    uint64_t position;
};

static void check_access_at(struct detector *detector, struct follower *follower,
                            struct run_cursor *at, const ff_access *access)
{
    for (; access >= at->first_access + at->run->access_count; at->run++) {
        at->first_access += at->run->access_count;
        at->position += at->run->count;
    }
    check_access(
        detector, follower, at->run, access,
        epoch_at(at->position + access->instruction - at->run->first, follower->runner->slot));
}

static bool is_in_one_granule(const ff_access *access)
{
    return access->address % GRANULE_SIZE + access->size <= GRANULE_SIZE;
}

/* Coarse granules get the time of the batch's end. That can only make one fine without need. */
static void survey_runs(struct detector *detector, struct follower *follower, const ff_batch *batch)
{
    struct pages *pages = detector->shadow.pages;
    const struct runner *runner = follower->runner;
    const ff_image *space = follower->space;
    /* Accesses of this kind or above may be releases, or meet a unit's rivals. */
    unsigned slow_kind = follower->context.traits & ACCESS_ORDERS ? FF_STORE : FF_MODIFY;
    if (span_size(follower->units.rivals))
        slow_kind = FF_LOAD;
    struct run_cursor at = {batch->runs, batch->accesses, batch->position};
    const ff_access *end = batch->accesses + batch->access_count;
    for (const ff_access *access = batch->accesses; access < end; access++) {
        struct page *page = pages_at(pages, space, access->address, batch->position);
        if (G_UNLIKELY(access->kind >= slow_kind || !is_in_one_granule(access) ||
                       !shadow_note_quickly((struct shadow_page *)page, access->address, runner,
                                            runner->latest, access->kind == FF_STORE)))
            check_access_at(detector, follower, &at, access);
    }
}

static void examine_runs(struct detector *detector, struct follower *follower,
                         const ff_batch *batch)
{
    const bool *filter = detector->search->fine->filter;
    struct run_cursor at = {batch->runs, batch->accesses, batch->position};
    const ff_access *end = batch->accesses + batch->access_count;
    for (const ff_access *access = batch->accesses; access < end; access++)
        if (G_UNLIKELY(filter[filter_index(access->address)] || !is_in_one_granule(access)))
            check_access_at(detector, follower, &at, access);
}

static void follow_runs(struct detector *detector, struct follower *follower, const ff_batch *batch)
{
    if (detector->search->is_surveyed)
        examine_runs(detector, follower, batch);
    else
        survey_runs(detector, follower, batch);
}

/* ---- The kernel ---- */

/* A call that the program makes itself, as read(), is not guarded by any lock. One that a function
 * makes deeper down is, as for the buffer of a FILE. */
static void check_kernel_access(struct detector *detector, struct follower *follower,
                                struct span span, unsigned traits)
{
    const struct context *context = &follower->context;
    if (context->role == ROLE_UNSEEN || !follower->syscall)
        return;
    if (context->role != ROLE_LIBC || context->depth < follower->stack->depth || !context->call)
        traits |= context->traits;
    conflicts_check(detector, follower, span,
                    (struct access){
                        .when = follower->runner->latest,
                        .site = context->call ? context->call : follower->syscall,
                        .traits = (uint16_t)traits,
                    });
}

static void enter_call(struct detector *detector, struct follower *follower, const ff_event *call)
{
    const uint64_t *arguments = call->syscall.arguments;
    const struct syscall_buffer *sent = &syscall_row(call->syscall.number)->reads[0];
    if (sent->shape == BUFFER_ITEMS)
        check_kernel_access(
            detector, follower,
            span_at(arguments[sent->pointer], MIN(arguments[sent->count], INT32_MAX)),
            ACCESS_READS);
    enum futex_use use = futex_use_of(call);
    follower->futex_waited = use == FUTEX_WAITS ? arguments[0] : 0;
    if (use != FUTEX_UNUSED)
        check_kernel_access(detector, follower, span_at(arguments[0], FUTEX_SIZE),
                            ACCESS_LOCKED | (use == FUTEX_WAKES ? ACCESS_WRITES : ACCESS_READS));
}

/* pthread_create() may take the stack and the thread-local variables of a thread that has ended.
 * The word that clone() writes the new id to lies among them. */
static void forget_stack(struct detector *detector, const struct follower *follower,
                         const ff_batch *batch)
{
    struct spot spot = {follower->space, moment_before(batch->position),
                        span_at(batch->event->memory.address, 1)};
    struct origin origin = spot_origin(detector->search->spaces, &spot);
    if (origin_is(origin, FF_MAP_ZERO) && origin.change->at.syscall == SYS_mmap)
        pages_drop(detector->shadow.pages, follower->space, origin.change->at.span);
}

static void follow_write(struct detector *detector, struct follower *follower,
                         const ff_batch *batch)
{
    const ff_event *event = batch->event;
    struct span span = span_at(event->memory.address, event->memory.size);
    if (event->memory.source == FF_MEMORY_THREAD_EXIT && follower->syscall)
        conflicts_check(detector, follower, span,
                        (struct access){.when = follower->runner->latest,
                                        .site = follower->syscall,
                                        .traits = ACCESS_WRITES | ACCESS_LOCKED | ACCESS_ORDERS});
    else if (event->memory.source != FF_MEMORY_SYSCALL || event->memory.tid)
        return;
    else if (follower->context.role == ROLE_UNSEEN && syscall_may_fork(event->memory.syscall))
        forget_stack(detector, follower, batch);
    else
        check_kernel_access(detector, follower, span,
                            ACCESS_WRITES |
                                (event->memory.syscall == SYS_futex ? ACCESS_LOCKED : 0));
}

static void follow_event(struct detector *detector, struct follower *follower,
                         const ff_batch *batch)
{
    const ff_event *event = batch->event;
    if (event->type == FF_EVENT_SYSCALL)
        enter_call(detector, follower, event);
    else if (event->type == FF_EVENT_MEMORY)
        follow_write(detector, follower, batch);
    else if (event->type == FF_EVENT_SYSCALL_RETURN && follower->futex_waited)
        check_kernel_access(detector, follower, span_at(follower->futex_waited, FUTEX_SIZE),
                            ACCESS_LOCKED | ACCESS_READS);
}

/* ---- The walk ---- */

static struct follower *follower_of(struct detector *detector, struct stack *stack)
{
    struct follower *follower = &detector->followers[stack->thread->index];
    if (G_UNLIKELY(!follower->thread))
        *follower = (struct follower){
            .thread = stack->thread, .space = image_space(stack->thread->image), .stack = stack};
    return follower;
}

static void enter_frame(void *detector, struct stack *stack)
{
    context_enter(detector, follower_of(detector, stack));
}

static void leave_frame(void *detector, struct stack *stack)
{
    context_leave(detector, follower_of(detector, stack));
}

static void end_thread(void *detector, struct stack *stack)
{
    struct follower *follower = follower_of(detector, stack);
    follower->stack = NULL;
    g_clear_pointer(&follower->units.modules, modules_free);
    g_clear_pointer(&follower->outer_contexts, g_array_unref);
}

static ff_status follow_calls(struct detector *detector, uint64_t before, ff_error *error)
{
    return G_LIKELY(before <= detector->quiet_until) ? FF_OK
                                                     : calls_follow(detector, before, error);
}

/* Calls begin with a batch's first instruction, and end with its last. */
static ff_status follow_batch(void *state, struct stack *stack, const ff_batch *batch,
                              ff_error *error)
{
    struct detector *detector = state;
    struct follower *follower = follower_of(detector, stack);
    if (!(follower->runner = order_follow(detector->order, batch)))
        return order_overflowed(error);
    if (batch->event)
        pages_follow(detector->shadow.pages, batch);
    if (batch->event && batch->event->type == FF_EVENT_THREAD_START)
        follower->first_stack_pointer = batch->event->resume.stack_pointer;
    bool matters = pages_matter(detector->shadow.pages, follower->space);
    if (batch->event && matters)
        follow_event(detector, follower, batch);
    if (batch->event)
        return FF_OK;
    ff_status status =
        follow_calls(detector, batch->position + (batch->kind != FF_BATCH_FAULTED_ACCESSES), error);
    if (status != FF_OK)
        return status;
    if (matters && follower->context.role != ROLE_UNSEEN && batch->access_count)
        follow_runs(detector, follower, batch);
    const ff_run *last = &batch->runs[batch->run_count - 1];
    unsigned index = last->first + last->count - 1;
    follower->stack_pointer = last->stack_pointer;
    if (last->count && last->block->instructions[index].kind == FF_INSTRUCTION_SYSCALL)
        follower->syscall = sites_at(detector->search->sites, last->block, index);
    return follow_calls(detector, batch->position + batch->instruction_count, error);
}

ff_status detector_walk(struct race_search *search, bool *has_missed, ff_error *error)
{
    static const struct stack_visitor visitor = {enter_frame, leave_frame, follow_batch,
                                                 end_thread};
    g_autofree struct follower *followers = g_new0(struct follower, search->handoffs->len);
    g_autoptr(GHashTable) write_holders = g_hash_table_new(NULL, NULL);
    struct detector detector = {
        .search = search,
        .followers = followers,
        .order = order_new(search->handoffs),
        .write_holders = write_holders,
    };
    shadow_start(&detector.shadow, search->spaces, search->fine);
    sites_forget_blocks(search->sites);
    g_hash_table_remove_all(search->conflicts);
    search->has_learned = false;
    ff_status status = calls_open(&detector, error);
    /* After the calls, which need a recording that cannot be streamed to be expanded at full. */
    struct view streamed = *search->view;
    if (status == FF_OK)
        status = view_stream(&streamed, FF_LEVEL_MEMORY, error);
    if (status == FF_OK && detector.heap)
        heap_share_replay(detector.heap, &streamed);
    if (status == FF_OK)
        status = stack_walk(&streamed, FF_WANT_ACCESSES, &visitor, &detector, error);
    *has_missed = detector.shadow.has_missed;
    heap_close(detector.heap);
    pages_free(detector.shadow.pages);
    order_free(detector.order);
    return status;
}
