#include "model/heap/visits.h"

#include "model/heap/allocators.h"

/* What all of a hit's work has at hand. */
struct work {
    struct visits *visits;
    struct blocks *blocks;
    struct visit *visit;
    const struct probe_hit *hit;
};

static struct heap_event *emit(const struct work *work, heap_event_kind kind,
                               const struct heap_call *call, const struct heap_block *block)
{
    struct visits *visits = work->visits;
    if (visits->event_count == visits->event_capacity) {
        visits->event_capacity = 2 * visits->event_capacity + 8;
        visits->events = g_renew(struct queued_event, visits->events, visits->event_capacity);
    }
    struct queued_event *queued = &visits->events[visits->event_count++];
    queued->event = (struct heap_event){.kind = kind,
                                        .thread = call ? call->thread : work->hit->thread,
                                        .position = work->hit->position,
                                        .call = call,
                                        .block = block,
                                        .hit = work->hit};
    if (call)
        queued->call = *call;
    if (block) {
        queued->block = *block;
        queued->event.address = block->address;
    }
    return &queued->event;
}

static struct heap_call call_of(const struct probe_hit *hit)
{
    return (struct heap_call){hit->thread, hit->call->position, hit->call->stack,
                              allocator_of(hit->call)->family};
}

/* ---- Blocks ---- */

static struct held_block *live_block_at(const struct work *work, uint64_t address)
{
    struct held_block *held = g_tree_lookup(work->blocks->by_address, GSIZE_TO_POINTER(address));
    return held && heap_block_is_live(&held->block) ? held : NULL;
}

static void free_block(const struct work *work, struct held_block *held,
                       const struct heap_call *call)
{
    held->block.freed = *call;
    held->mover = NULL;
    emit(work, HEAP_FREE, call, &held->block);
}

static void add_pool(const struct work *work, const struct heap_block *pool)
{
    g_hash_table_insert(work->blocks->pools, GSIZE_TO_POINTER(pool->address),
                        GSIZE_TO_POINTER(pool->usable));
}

/* What was handed out from a pool goes with it. False if there is none at the address. */
static bool free_pool(const struct work *work, uint64_t address, const struct heap_call *call)
{
    void *size;
    if (!g_hash_table_steal_extended(work->blocks->pools, GSIZE_TO_POINTER(address), NULL, &size))
        return false;
    struct span rest = span_at(address, GPOINTER_TO_SIZE(size));
    for (struct held_block *held;
         rest.start < rest.end && (held = blocks_last_in(work->blocks, rest));
         rest.end = held->block.address)
        if (heap_block_is_live(&held->block))
            free_block(work, held, call);
    return true;
}

/* Before its bytes go to another block. A realloc gives them up some time before it returns. */
static void displace(const struct work *work, struct held_block *held, struct span by)
{
    if (held->mover) {
        free_block(work, held, held->mover);
    } else if (heap_block_is_live(&held->block)) {
        emit(work, HEAP_DROP, &work->visit->call, &held->block);
        if (span_covers(block_span(&held->block), by) && held->block.usable > span_size(by))
            add_pool(work, &held->block);
    }
}

static void allocate(const struct work *work, struct heap_block block)
{
    block.number = ++work->visits->block_count;
    block.since = work->hit->position;
    struct held_block *held;
    while ((held = blocks_last_in(work->blocks, block_span(&block)))) {
        displace(work, held, block_span(&block));
        if (held->block.address == block.address)
            break;
        blocks_remove(work->blocks, held);
    }
    if (held)
        held->block = block;
    else
        blocks_add(work->blocks, &block);
    emit(work, HEAP_ALLOCATE, &block.allocated, &block);
}

static struct heap_block block_of(const struct probe_hit *hit)
{
    uint64_t size = allocator_size(hit);
    return (struct heap_block){.address = allocator_result(hit),
                               .size = size,
                               .usable = size,
                               .allocated = call_of(hit),
                               .is_zeroed = allocator_of(hit->call)->is_zeroed};
}

static void measure(const struct work *work, uint64_t usable)
{
    struct held_block *held = live_block_at(work, work->visit->pointer), *next;
    if (!held)
        return;
    struct span more = span_at(held->block.address, usable);
    while ((next = blocks_last_in(work->blocks, more)) && next != held) {
        if (heap_block_is_live(&next->block))
            more.end = next->block.address;
        else
            blocks_remove(work->blocks, next);
    }
    held->block.usable = MAX(held->block.usable, span_size(more));
    emit(work, HEAP_MEASURE, &work->visit->call, &held->block);
}

/* ---- Calls that the allocator makes ---- */

static void free_within(const struct work *work, uint64_t address)
{
    GArray *inner = work->visit->inner;
    for (guint i = 0; inner && i < inner->len; i++) {
        if (g_array_index(inner, struct heap_block, i).address == address) {
            g_array_remove_index(inner, i);
            return;
        }
    }
    struct held_block *held;
    if (!free_pool(work, address, &work->visit->call) && address != work->visit->pointer &&
        (held = live_block_at(work, address)))
        free_block(work, held, (struct heap_call[]){call_of(work->hit)});
}

/* A realloc to no bytes may free its block and return NULL. */
static bool has_failed(const struct heap_block *result)
{
    return !result->address && result->size;
}

static void take_inner_call(const struct work *work, allocator_role role)
{
    const struct probe_hit *hit = work->hit;
    uint64_t pointer = allocator_pointer(hit->call);
    if (role == ROLE_FREE && !hit->is_return && pointer)
        free_within(work, pointer);
    if (!hit->is_return || !role_allocates(role))
        return;
    struct heap_block block = block_of(hit);
    if (pointer && !has_failed(&block))
        free_within(work, pointer);
    if (!block.address)
        return;
    if (!work->visit->inner)
        work->visit->inner = g_array_new(FALSE, FALSE, sizeof block);
    g_array_append_val(work->visit->inner, block);
}

/* `result` has no address if the visit hands out nothing. */
static void settle_inner_blocks(const struct work *work, const struct heap_block *result)
{
    GArray *inner = work->visit->inner;
    for (guint i = 0; inner && i < inner->len; i++) {
        const struct heap_block *block = &g_array_index(inner, struct heap_block, i);
        if (!span_has(block_span(block), result->address))
            allocate(work, *block);
        else if (block->address != result->address || block->size > result->size)
            add_pool(work, block);
    }
    if (inner)
        g_array_set_size(inner, 0);
}

/* ---- Visits ---- */

static void begin_visit(const struct work *work, const struct allocator_function *function)
{
    struct visit *visit = work->visit;
    visit->call = call_of(work->hit);
    visit->pointer = allocator_pointer(work->hit->call);
    visit->old_size = 0;
    emit(work, HEAP_ENTER, &visit->call, NULL)->address = visit->pointer;
    if (!visit->pointer || function->role == ROLE_MEASURE ||
        (function->role == ROLE_FREE && !function->is_users &&
         free_pool(work, visit->pointer, &visit->call)))
        return;
    struct held_block *held = blocks_last_in(work->blocks, span_at(visit->pointer, 1));
    bool is_live =
        held && held->block.address == visit->pointer && heap_block_is_live(&held->block);
    if (is_live && function->role == ROLE_FREE) {
        free_block(work, held, &visit->call);
    } else if (is_live) {
        held->mover = &visit->call;
        visit->old_size = held->block.usable;
    } else if (!g_hash_table_contains(work->blocks->pools, GSIZE_TO_POINTER(visit->pointer))) {
        emit(work, HEAP_BAD_FREE, &visit->call, held ? &held->block : NULL)->address =
            visit->pointer;
    }
}

/* `result` is NULL unless the visit returns from allocating. */
static void end_visit(const struct work *work, struct heap_block *result)
{
    struct visit *visit = work->visit;
    bool moves = result && visit->pointer && !has_failed(result);
    struct held_block *old = visit->pointer ? live_block_at(work, visit->pointer) : NULL;
    if (old && old->mover == &visit->call) {
        old->mover = NULL;
        if (moves)
            free_block(work, old, &visit->call);
    }
    if (moves && !allocator_of(work->hit->call)->is_users)
        free_pool(work, visit->pointer, &visit->call);
    settle_inner_blocks(work, result ? result : &(struct heap_block){0});
    if (moves) {
        result->moved_from = visit->pointer;
        result->moved_size = MIN(visit->old_size, result->size);
    }
    if (result && result->address)
        allocate(work, *result);
    emit(work, HEAP_LEAVE, &visit->call, NULL);
    visit->call.thread = NULL;
}

static void return_from_visit(const struct work *work, allocator_role role)
{
    struct heap_block result = block_of(work->hit);
    if (role == ROLE_MEASURE)
        measure(work, result.address);
    if (role == ROLE_FREE)
        work->visit->pointer = 0; /* it has been dealt with */
    end_visit(work, role_allocates(role) ? &result : NULL);
}

void visits_take(struct visits *visits, struct blocks *blocks, const struct probe_hit *hit,
                 bool is_allocator)
{
    const struct probe_call *call = hit->call;
    struct visit *visit = &visits->by_thread[hit->thread->index];
    const struct work work = {visits, blocks, visit, hit};
    visits->event_count = 0;
    bool is_outside = hit->is_return
                          ? call->position < visit->call.position
                          : call->outer == PROBE_NO_CALL || call->outer < visit->call.position;
    if (visit->call.thread && is_outside)
        end_visit(&work, NULL); /* an exception has left it */

    const struct allocator_function *function = allocator_of(hit->call);
    if (!is_allocator)
        emit(&work, HEAP_PROBED, NULL, NULL);
    else if (visit->call.thread && call->position == visit->call.position)
        return_from_visit(&work, function->role);
    else if (visit->call.thread)
        take_inner_call(&work, function->role);
    else if (!hit->is_return)
        begin_visit(&work, function);
}

void visits_clear(struct visits *visits, uint32_t thread_count)
{
    for (uint32_t i = 0; i < thread_count; i++)
        g_clear_pointer(&visits->by_thread[i].inner, g_array_unref);
    g_free(visits->by_thread);
    g_free(visits->events);
}
