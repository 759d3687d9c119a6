/* function.c: follow the selected function through returns, far transfers and signals.
 *
 * Translated code comes back to the dispatcher at the function's entry, at a return that takes the
 * stack pointer above the function's frame, and after a load of the stack pointer. From such a load
 * on, the thread goes step by step until it is plain what the load was for. */
#include "engine/run/function/function.h"

#include "abi/stack_switch.h"
#include "engine/cache/cache.h"
#include "engine/cache/code_map.h"
#include "engine/log/code.h"
#include "engine/run/function/stacks.h"

enum {
    RETURN_ADDRESS_SIZE = 8,
    MOST_STEPS = 100,
    REMEMBERED_LOADS = 256,
    LARGEST_ALLOCA = 1 << 16
};

/* Where loads were followed by no far transfer, as those of an alloca in a loop are. */
static uint64_t harmless_loads[REMEMBERED_LOADS];

static bool is_wanted(void)
{
    return engine.channel->settings.by_function;
}

/* The function's start plus one, or 0 for code from no file. */
static uint64_t function_around(uint64_t pc)
{
    lock_acquire(&cache_lock);
    const struct code_range *range = code_map_find(pc);
    uint64_t start = range && range->mapping ? code_ask_for_function(range->mapping, pc) : 0;
    lock_release(&cache_lock);
    return start;
}

static void leave_function(struct thread *thread)
{
    struct stack_state *stack = &thread->function.stack;
    if (stack->is_resolver) {
        lock_acquire(&cache_lock);
        code_map_add_entry_point(thread->registers[RAX]);
        lock_release(&cache_lock);
    }
    stack->function_slot = 0;
    stack->is_resolver = stack->entered_on_detour = false;
}

static void end_detour(struct thread *thread)
{
    struct stack_state *stack = &thread->function.stack;
    if (stack->entered_on_detour)
        leave_function(thread);
    stack->detour_from = stack->detour_slot = 0;
}

static bool is_on_detour(const struct stack_state *stack, uint64_t stack_pointer)
{
    return stack->detour_from < stack_pointer && stack_pointer <= stack->detour_slot;
}

static void begin_detour(struct stack_state *stack, uint64_t from, uint64_t slot)
{
    if (!is_on_detour(stack, from)) {
        stack->detour_from = from;
        stack->detour_slot = slot;
        stack->entered_on_detour = stack->detour_is_call = false;
    } else if (slot > stack->detour_slot) {
        stack->detour_slot = slot;
    }
}

/* A return to above this needs a look. */
static uint64_t watched_slot(const struct stack_state *stack)
{
    return stack->entered_on_detour || stack->function_slot > stack->detour_slot
               ? stack->function_slot
               : stack->detour_slot;
}

/* After a return or a jump on the thread's present stack. */
static void unwind(struct thread *thread)
{
    struct stack_state *stack = &thread->function.stack;
    uint64_t stack_pointer = thread->registers[RSP];
    bool returns_from_detour =
        stack->detour_slot && stack_pointer == stack->detour_slot + RETURN_ADDRESS_SIZE;
    if (returns_from_detour)
        end_detour(thread); /* its caller will now load the stack pointer that it had */
    else if (stack->function_slot && stack_pointer > watched_slot(stack))
        leave_function(thread);
}

static void keep_stack(const struct stack_state *stack)
{
    bool is_below = stack->low <= stack->detour_slot && stack->detour_slot < stack->detour_from;
    if (stack->detour_is_call && (is_below || is_on_detour(stack, stack->low)))
        stacks_keep(&(struct stack_state){stack->detour_from, stack->high,
                                          .function_slot =
                                              stack->entered_on_detour ? 0 : stack->function_slot});
    stacks_keep(stack);
}

/* `source` is an address in the code that made the transfer. */
static void land_far(struct thread *thread, uint64_t left_at, uint64_t source)
{
    struct stack_state *stack = &thread->function.stack, other = {0};
    uint64_t stack_pointer = thread->registers[RSP];
    stack->low = left_at;
    bool changes = stack_has_moved(left_at, stack_pointer);
    uint64_t function = changes ? function_around(thread->pc) : 0;
    if (changes && function != thread->pc + 1) {
        uint64_t own = stack_distance(stack, stack_pointer);
        changes = stacks_take(stack_pointer, own, &other) ||
                  (own == STACK_TOO_FAR && function != function_around(source));
    }
    if (changes) {
        keep_stack(stack);
        *stack = other.high ? other : (struct stack_state){.high = stack_pointer};
    }
    if (stack_is_back_from_detour(stack, stack_pointer))
        end_detour(thread);
    unwind(thread);
}

static uint64_t *remembered_load(uint64_t pc)
{
    return &harmless_loads[pc % REMEMBERED_LOADS];
}

static void follow_load(struct thread *thread)
{
    struct function_watch *watch = &thread->function;
    uint64_t before = watch->before_load, after = thread->registers[RSP];
    bool is_harmless = *remembered_load(thread->pc) == thread->pc &&
                       after - before + LARGEST_ALLOCA < 2ULL * LARGEST_ALLOCA &&
                       (!watch->stack.function_slot || after <= watched_slot(&watch->stack));
    /* The end of an alloca, which a tail call may follow: lazy binding does that. */
    bool ends_frame =
        watch->load == STACK_LOAD_SAVED && before <= after && after <= watch->stack.high;
    bool was_fetched = watch->load == STACK_LOAD_FETCHED;
    watch->load = STACK_LOAD_NONE;
    if (watch->left_at || ends_frame || is_harmless)
        return;
    watch->left_at = before;
    watch->load_pc = thread->pc;
    watch->steps = 0;
    watch->was_fetched = was_fetched;
}

static void follow_step(struct thread *thread, const struct block *block)
{
    struct function_watch *watch = &thread->function;
    uint64_t left_at = watch->left_at, stack_pointer = thread->registers[RSP];
    bool calls = block->last_stack_change < 0;
    if (!calls && thread->exit == LEFT_BY_LOOKUP) {
        land_far(thread, left_at, block->pc);
    } else if (calls && stack_has_moved(left_at, stack_pointer) &&
               (stack_pointer > left_at || watch->was_fetched)) {
        begin_detour(&watch->stack, left_at, stack_pointer);
        watch->stack.detour_is_call = true;
    } else if (calls || ++watch->steps == MOST_STEPS) {
        *remembered_load(watch->load_pc) = watch->load_pc;
    } else {
        return;
    }
    watch->left_at = 0;
}

void function_after_run(struct thread *thread, const struct block *block, uint64_t instructions)
{
    if (!is_wanted() || (block->variant & VARIANT_ONE_STEP && instructions == 0))
        return;
    struct function_watch *watch = &thread->function;
    watch->starts_handler = false;
    watch->after_run = thread->registers[RSP];
    if (watch->load)
        follow_load(thread);
    else if (watch->left_at)
        follow_step(thread, block);
    else if (thread->exit == LEFT_BY_LOOKUP && block->variant & VARIANT_IN_FUNCTION)
        unwind(thread);
}

unsigned function_before_run(struct thread *thread)
{
    struct function_watch *watch = &thread->function;
    struct stack_state *stack = &watch->stack;
    if (!stack->high) /* the thread has just begun, on a stack of its own */
        stack->high = thread->registers[RSP];
    uint64_t entry = stack->function_slot ? 0 : code_map_entry_point(thread->pc);
    if (entry) {
        /* A handler's frame lasts until its sigreturn. */
        stack->function_slot =
            thread->registers[RSP] + (watch->starts_handler ? RETURN_ADDRESS_SIZE : 0);
        stack->is_resolver = entry & ENTRY_IS_RESOLVER;
        stack->entered_on_detour = is_on_detour(stack, thread->registers[RSP]);
        engine.channel->function_was_entered |= !stack->is_resolver;
    }
    thread->not_region_stack = ~watched_slot(stack);
    return (stack->function_slot ? VARIANT_IN_FUNCTION : 0) |
           (watch->left_at ? VARIANT_ONE_STEP : 0);
}

void function_enter_handler(struct thread *thread, uint64_t handler_stack_pointer)
{
    struct function_watch *watch = &thread->function;
    if (!is_wanted())
        return;
    uint64_t stack_pointer = thread->registers[RSP];
    if (watch->left_at) {
        watch->paused_left_at = watch->left_at;
        watch->paused_stack_pointer = stack_pointer;
    }
    begin_detour(&watch->stack, watch->left_at ? watch->left_at : stack_pointer,
                 handler_stack_pointer + RETURN_ADDRESS_SIZE);
    watch->left_at = 0;
    watch->starts_handler = true;
}

/* A handler may change where the thread goes on, which is then a far transfer. */
void function_leave_handler(struct thread *thread)
{
    struct function_watch *watch = &thread->function;
    struct stack_state *stack = &watch->stack;
    if (!is_wanted())
        return;
    uint64_t left_at = watch->after_run;
    if (stack->function_slot == watch->after_run)
        leave_function(thread);
    if (stack->detour_slot == watch->after_run) {
        left_at = stack->detour_from;
        end_detour(thread);
    }
    if (watch->paused_left_at && watch->paused_stack_pointer == thread->registers[RSP]) {
        watch->left_at = watch->paused_left_at;
        watch->paused_left_at = 0;
    } else {
        land_far(thread, left_at, 0);
    }
}
