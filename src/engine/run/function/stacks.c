/* stacks.c: a hash table of stacks, by the stretch of memory in which each was left. */
#include "engine/run/function/stacks.h"

#include "abi/stack_switch.h"
#include "engine/cache/cache.h"
#include "engine/log/messages.h"

enum {
    STRETCH_BITS = 14,
    FARTHEST_UNWINDING = 8 << 20, /* of a stack that is gone back to, in bytes */
    BUCKETS = 1 << 16,
    MOST_STACKS = 1 << 18,
};

struct kept_stack {
    struct stack_state state;
    uint64_t witness; /* the word where it was left */
    uint32_t next;
};

/* Under `cache_lock`, which a fork holds. Stacks are numbered from 1. Only the pages that are used
 * cost memory. */
static struct table {
    uint32_t used, first_free;
    bool has_overflowed;
    uint32_t buckets[BUCKETS];
    struct kept_stack stacks[MOST_STACKS];
} * table;

static uint64_t distance_within(uint64_t low, uint64_t high, uint64_t stack_pointer)
{
    if (stack_pointer + STACK_SWITCH_SLACK < low || stack_pointer > high + STACK_SMALLEST)
        return STACK_TOO_FAR;
    return stack_pointer < low ? low - stack_pointer : stack_pointer - low;
}

static uint64_t distance_in_innermost_part(const struct stack_state *stack, uint64_t stack_pointer)
{
    bool was_left_on_detour = stack->detour_from < stack->low && stack->low <= stack->detour_slot;
    uint64_t high = was_left_on_detour ? stack->detour_slot : stack->high;
    return distance_within(stack->low, high > stack->low ? high : stack->low, stack_pointer);
}

bool stack_is_back_from_detour(const struct stack_state *stack, uint64_t stack_pointer)
{
    return stack->detour_slot &&
           distance_in_innermost_part(stack, stack_pointer) == STACK_TOO_FAR &&
           distance_within(stack->detour_from, stack->high, stack_pointer) != STACK_TOO_FAR;
}

uint64_t stack_distance(const struct stack_state *stack, uint64_t stack_pointer)
{
    uint64_t inner = distance_in_innermost_part(stack, stack_pointer);
    uint64_t outer = stack->detour_slot
                         ? distance_within(stack->detour_from, stack->high, stack_pointer)
                         : STACK_TOO_FAR;
    return inner < outer ? inner : outer;
}

static uint32_t *bucket_of(uint64_t stretch)
{
    return &table->buckets[(stretch ^ stretch >> 16) % BUCKETS];
}

static uint64_t word_at(uint64_t address)
{
    uint64_t word = 0;
    guest_read(&word, address, sizeof word);
    return word;
}

static void forget(uint32_t *link)
{
    uint32_t number = *link;
    *link = table->stacks[number].next;
    table->stacks[number].next = table->first_free;
    table->first_free = number;
}

static void forget_replaced(const struct stack_state *stack, uint64_t stretch)
{
    for (uint32_t *link = bucket_of(stretch); *link;) {
        const struct stack_state *old = &table->stacks[*link].state;
        if (stack_replaces(stack->low, stack->high, old->low, old->high))
            forget(link);
        else
            link = &table->stacks[*link].next;
    }
}

void stacks_keep(const struct stack_state *stack)
{
    lock_acquire(&cache_lock);
    if (!table)
        table = must_map_memory(sizeof *table);
    forget_replaced(stack, (stack->low - STACK_SWITCH_SLACK) >> STRETCH_BITS);
    forget_replaced(stack, (stack->low + STACK_SWITCH_SLACK) >> STRETCH_BITS);
    uint32_t number = table->first_free;
    if (number)
        table->first_free = table->stacks[number].next;
    else if (table->used + 1 < MOST_STACKS)
        number = ++table->used;
    uint32_t *bucket = bucket_of(stack->low >> STRETCH_BITS);
    if (number) {
        table->stacks[number] = (struct kept_stack){*stack, word_at(stack->low), *bucket};
        *bucket = number;
    }
    bool warns = !number && !table->has_overflowed;
    table->has_overflowed |= warns;
    lock_release(&cache_lock);
    if (warns)
        message_warn("--function follows at most %d stacks in a process, and may miss code on "
                     "further ones",
                     MOST_STACKS - 1);
}

/* Where one stack lies within another, the inner one may have been a variable that has gone out of
 * scope since. So it must be whole, and go on just where it was left. */
static bool is_intact(const struct kept_stack *kept)
{
    return word_at(kept->state.low) == kept->witness;
}

bool stacks_take(uint64_t stack_pointer, uint64_t within, struct stack_state *stack)
{
    bool has_rival = within != STACK_TOO_FAR;
    if (has_rival && within > STACK_SWITCH_SLACK)
        within = STACK_SWITCH_SLACK;
    uint64_t reach = within < FARTHEST_UNWINDING ? within : FARTHEST_UNWINDING;
    uint64_t stretch = (stack_pointer + STACK_SWITCH_SLACK) >> STRETCH_BITS;
    uint32_t *best = NULL;
    lock_acquire(&cache_lock);
    for (; table && stretch && ((stretch + 1) << STRETCH_BITS) + reach > stack_pointer; stretch--) {
        for (uint32_t *link = bucket_of(stretch); *link; link = &table->stacks[*link].next) {
            const struct kept_stack *kept = &table->stacks[*link];
            uint64_t distance = stack_distance(&kept->state, stack_pointer);
            if (distance < within && (!has_rival || is_intact(kept))) {
                best = link;
                reach = within = distance;
            }
        }
    }
    if (best) {
        *stack = table->stacks[*best].state;
        forget(best);
    }
    lock_release(&cache_lock);
    return best != NULL;
}
