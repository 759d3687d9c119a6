/* blocks.c: follow the heap's events: tag each new pointer, and forbid what is freed. */
#include "analysis/check/state.h"

/* glibc keeps a block's size in the word before it, and the next block begins after the first
 * multiple of 16 that is past its end. Where another allocator packs closer, judge.c corrects the
 * margins. */
enum { HEADER_SIZE = 8, ALIGNMENT = 16, PAGE_SIZE = 4096 };

static void set_margins(struct shadow *shadow, const struct heap_block *block)
{
    uint64_t end = block->address + block->usable;
    /* An allocator that the user named may have other data there, and so may another page. */
    if (block->allocated.family != HEAP_ANY_FAMILY) {
        if (block->address % PAGE_SIZE >= HEADER_SIZE)
            shadow_set_forbidden(shadow, block->address - HEADER_SIZE, HEADER_SIZE, true);
        if (end % PAGE_SIZE)
            shadow_set_forbidden(shadow, end, ALIGNMENT - end % ALIGNMENT, true);
    }
    shadow_set_forbidden(shadow, block->address, block->usable, false);
}

static void collect_identities(struct memory *memory)
{
    enum { WORDS_FOR_A_TAG = 256 }; /* spreads the cost of a collection over allocations */
    g_autofree bool *is_held = g_new0(bool, memory->identities.count);
    size_t words = shadow_find_tags(memory->shadow, is_held);
    for (guint i = 0; i < memory->threads->len; i++) {
        const struct follower *follower = memory->threads->pdata[i];
        for (unsigned slot = 0; slot < REGISTER_SLOTS; slot++)
            is_held[follower->slots[slot]] = true;
        is_held[follower->given] = is_held[follower->reallocated] = true;
    }
    identities_collect(&memory->identities, is_held, words / WORDS_FOR_A_TAG);
}

/* A block that realloc leaves in place keeps its identity, for programs rightly go on using their
 * pointers once they have seen that it did. */
static void begin_block(struct follower *follower, const struct heap_event *event)
{
    struct memory *memory = follower->memory;
    const struct heap_block *block = event->block;
    tag kept = block->moved_from == block->address ? follower->reallocated : 0;
    set_margins(memory->shadow, block);
    if (!kept && identities_are_full(&memory->identities))
        collect_identities(memory);
    tag pointer = identities_begin(&memory->identities, block, kept);
    const struct probe_hit *hit = event->hit;
    if (!hit->is_return || hit->call->position != block->allocated.position)
        return; /* the allocator keeps it for itself */
    if (hit->call->point->peek_count)
        shadow_store(memory->shadow, hit->peeked->address, pointer);
    else
        follower->slots[SLOT_RAX] = pointer;
}

static void end_block(struct follower *follower, const struct heap_block *block)
{
    follower->reallocated = identities_end(&follower->memory->identities, block);
    shadow_set_forbidden(follower->memory->shadow, block->address, block->usable, true);
}

static void widen_block(struct memory *memory, const struct heap_block *block)
{
    struct identities *identities = &memory->identities;
    tag pointer = identities_find(identities, block->address);
    if (pointer)
        identities_begin(identities, block, pointer);
    set_margins(memory->shadow, block);
}

/* The allocator must not keep a tag in its lists, and hand it out again with another block. */
static void enter_allocator(struct follower *follower, const struct heap_event *event)
{
    follower->is_in_allocator = true;
    follower->given_address = event->address;
    follower->given = follower->reallocated = 0;
    for (unsigned i = CALL_ARGUMENTS; i-- > 0;) {
        if (event->hit->call->general[argument_slots[i]] == event->address)
            follower->given = follower->slots[argument_slots[i]];
        follower->slots[argument_slots[i]] = 0;
    }
}

static void take_event(struct check *check, const struct heap_event *event)
{
    struct follower *follower = check->followers[event->thread->index];
    if (!follower || follower->memory != check->follower->memory)
        return; /* it ran on after its process's exit */
    switch (event->kind) {
    case HEAP_ENTER:
        enter_allocator(follower, event);
        break;
    case HEAP_LEAVE:
        follower->is_in_allocator = false;
        break;
    case HEAP_ALLOCATE:
        begin_block(follower, event);
        break;
    case HEAP_FREE:
        judge_free(check, event);
        end_block(follower, event->block);
        break;
    case HEAP_BAD_FREE:
        judge_free(check, event);
        break;
    case HEAP_DROP:
        identities_drop(&follower->memory->identities, event->block);
        break;
    case HEAP_MEASURE:
        widen_block(follower->memory, event->block);
        break;
    case HEAP_PROBED:
        routines_take_hit(check, event->hit);
        break;
    }
}

ff_status blocks_advance(struct check *check, uint64_t before, ff_error *error)
{
    const struct heap_event *event;
    ff_status status;
    while ((status = heap_next(check->heap, before, &event, error)) == FF_OK)
        take_event(check, event);
    check->quiet_until = MAX(heap_quiet_until(check->heap), before);
    return status == FF_END ? FF_OK : status;
}
