/* calls.c: the calls whose arguments matter: of the allocator, of read-write locks, and of
 * string functions. */
#include "analysis/races/detector.h"

#include "model/probe/string_calls.h"

enum lock_call { LOCK_TO_READ, LOCK_TO_WRITE, UNLOCK };

static const struct lock_function {
    const char *name;
    enum lock_call call;
} lock_functions[] = {
    {"pthread_rwlock_rdlock", LOCK_TO_READ},
    {"pthread_rwlock_tryrdlock", LOCK_TO_READ},
    {"pthread_rwlock_timedrdlock", LOCK_TO_READ},
    {"pthread_rwlock_clockrdlock", LOCK_TO_READ},
    {"pthread_rwlock_wrlock", LOCK_TO_WRITE},
    {"pthread_rwlock_trywrlock", LOCK_TO_WRITE},
    {"pthread_rwlock_timedwrlock", LOCK_TO_WRITE},
    {"pthread_rwlock_clockwrlock", LOCK_TO_WRITE},
    {"pthread_rwlock_unlock", UNLOCK},
};

/* Without a known allocator, its locks order threads as any others do. */
ff_status calls_open(struct detector *detector, ff_error *error)
{
    const struct race_search *search = detector->search;
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(struct probe_point));
    for (size_t i = 0; i < G_N_ELEMENTS(lock_functions); i++)
        probe_points_add(points, search->view, lock_functions[i].name,
                         (struct probe_point){.user = &lock_functions[i]});
    /* The first walk only finds where to look, for which their loads will do. */
    if (search->is_surveyed)
        string_calls_add_points(points, search->view);
    struct heap_options options = {
        .allocators = search->allocators,
        .points = (struct probe_point *)points->data,
        .point_count = points->len,
    };
    ff_status status = heap_open(search->view, &options, &detector->heap, error);
    if (status != FF_ERR_UNAVAILABLE)
        return status;
    detector->heap = NULL;
    if (search->view->note)
        search->view->note("no allocator was found, so its locks may hide races; --allocator "
                           "names one");
    return FF_OK;
}

/* A reader comes after the writers, and a writer after all. */
static void follow_lock(struct detector *detector, struct follower *follower,
                        const struct probe_hit *hit)
{
    enum lock_call call = ((const struct lock_function *)hit->call->point->user)->call;
    if (hit->is_return == (call == UNLOCK) ||
        (hit->is_return && (int)hit->registers.general[GENERAL_RAX] != 0))
        return;
    uint64_t address = hit->call->general[GENERAL_RDI];
    const struct page *page =
        pages_at(detector->shadow.pages, follower->space, address, hit->position);
    uint64_t name = page->name + address % SPACE_PAGE;
    detector->search->syncs_processes |= page->is_shared;
    if (call == UNLOCK) {
        bool was_writer = g_hash_table_remove(detector->write_holders, (void *)name);
        order_give(detector->order, follower->runner,
                   channel_named(was_writer ? CHANNEL_WRITERS : CHANNEL_READERS, name));
        return;
    }
    order_take(detector->order, follower->runner, channel_named(CHANNEL_WRITERS, name));
    if (call == LOCK_TO_WRITE) {
        order_take(detector->order, follower->runner, channel_named(CHANNEL_READERS, name));
        g_hash_table_add(detector->write_holders, (void *)name);
    }
}

/* The reads count as made once they are known, as no earlier access may come after a later one. */
static void follow_string_call(struct detector *detector, struct follower *follower,
                               const struct probe_hit *hit)
{
    const struct context *context = &follower->context;
    if (context->role == ROLE_UNSEEN || (!hit->is_return && context->string_call))
        return;
    if (!hit->is_return)
        context_scan(follower, hit->position);
    if (string_call_is_known(hit) && context->string_call == hit->call->position && context->call)
        for (unsigned i = 0; i < STRING_CALL_ARGUMENTS; i++)
            conflicts_check(detector, follower, string_call_read(hit, i),
                            (struct access){.when = epoch_at(hit->position, follower->runner->slot),
                                            .site = context->call,
                                            .traits = (uint16_t)(ACCESS_READS | context->traits)});
}

struct freeing {
    struct detector *detector;
    struct follower *follower;
    struct access access;
};

static void free_part(void *context, G_GNUC_UNUSED struct page *page, struct span part)
{
    const struct freeing *freeing = context;
    conflicts_check(freeing->detector, freeing->follower, part, freeing->access);
}

/* It writes the whole block, but past the first page no shadow is made only for that. */
static void follow_free(struct detector *detector, struct follower *follower,
                        const struct heap_event *event)
{
    if (!follower->context.call)
        return;
    struct access access = {
        .when = epoch_at(event->call->position, follower->runner->slot),
        .site = follower->context.call,
        .traits = (uint16_t)(ACCESS_WRITES | ACCESS_FREES | follower->context.traits),
    };
    struct freeing freeing = {detector, follower, access};
    struct span span = span_at(event->block->address, event->block->usable);
    pages_at(detector->shadow.pages, follower->space, span.start, event->position);
    pages_each(detector->shadow.pages, follower->space, span, free_part, &freeing);
}

static void follow_event(struct detector *detector, const struct heap_event *event)
{
    struct follower *follower = &detector->followers[event->thread->index];
    if (!follower->stack || !pages_matter(detector->shadow.pages, follower->space))
        return;
    const struct heap_block *block = event->block;
    switch (event->kind) {
    case HEAP_ENTER:
        context_hide(detector, follower);
        break;
    case HEAP_ALLOCATE:
        shadow_forget(&detector->shadow, follower->space, span_at(block->address, block->size));
        break;
    case HEAP_MEASURE:
        shadow_forget(&detector->shadow, follower->space,
                      (struct span){block->address + block->size, block->address + block->usable});
        break;
    case HEAP_FREE:
        follow_free(detector, follower, event);
        break;
    case HEAP_PROBED:
        if (string_call_name(event->hit))
            follow_string_call(detector, follower, event->hit);
        else
            follow_lock(detector, follower, event->hit);
        break;
    default:
        break;
    }
}

ff_status calls_follow(struct detector *detector, uint64_t before, ff_error *error)
{
    const struct heap_event *event;
    ff_status status = FF_END;
    while (detector->heap && (status = heap_next(detector->heap, before, &event, error)) == FF_OK)
        follow_event(detector, event);
    detector->quiet_until = detector->heap ? heap_quiet_until(detector->heap) : UINT64_MAX;
    return status == FF_END ? FF_OK : status;
}
