/* stack_switches.c: find the frame that a far jump lands in, and keep the stacks of coroutines.
 *
 * abi/stack_switch.h has the rule.
 * Addresses alone cannot tell a longjmp from a switch, since a coroutine's stack may be an array in
 * a frame of another. So the frame must also be one of the function that was landed in. */
#include "model/stack/stack_model.h"

enum { NEARBY_STACKS = 4, MOST_SUSPENDED = 1 << 20 };

GArray *stack_copy(const struct stack *stack)
{
    GArray *frames = g_array_sized_new(FALSE, FALSE, sizeof(struct frame), (guint)stack->depth);
    return g_array_append_vals(frames, stack->frames, (guint)stack->depth);
}

void stack_resume(struct stack_model *model, struct thread_model *thread, const GArray *frames,
                  size_t depth)
{
    for (size_t i = 0; i < depth; i++) {
        struct frame *frame = stack_grow(thread);
        *frame = g_array_index(frames, struct frame, i);
        frame->resumed = true;
        frame->selected = thread->stack.selected;
        stack_report_entry(model, thread);
    }
}

static int compare_addresses(const void *left, const void *right, G_GNUC_UNUSED void *unused)
{
    return ((uintptr_t)left < (uintptr_t)right) - ((uintptr_t)left > (uintptr_t)right);
}

/* Highest address first. */
static GTree *suspended_new(void)
{
    return g_tree_new_full(compare_addresses, NULL, NULL, (GDestroyNotify)g_array_unref);
}

GTree *suspended_copy(GTree *stacks)
{
    GTree *copy = suspended_new();
    for (GTreeNode *node = g_tree_node_first(stacks); node; node = g_tree_node_next(node))
        g_tree_insert(copy, g_tree_node_key(node), g_array_ref(g_tree_node_value(node)));
    return copy;
}

GHashTable *suspended_table_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_tree_unref);
}

/* Threads share them, since a coroutine may move between threads. */
static GTree *suspended_stacks(struct stack_model *model, const struct thread_model *thread)
{
    const ff_image *image = thread->stack.thread->image;
    GTree *stacks = g_hash_table_lookup(model->suspended, image);
    if (!stacks) {
        stacks = suspended_new();
        g_hash_table_insert(model->suspended, (void *)image, stacks);
    }
    return stacks;
}

static void forget_replaced(GTree *stacks, uint64_t low, uint64_t high)
{
    /* A key is the slack below where its stack was left. */
    for (GTreeNode *node = g_tree_lower_bound(stacks, GSIZE_TO_POINTER(low)); node;) {
        void *key = g_tree_node_key(node);
        const GArray *frames = g_tree_node_value(node);
        uint64_t old_low = GPOINTER_TO_SIZE(key) + STACK_SWITCH_SLACK;
        if (old_low + STACK_SWITCH_SLACK < low)
            return;
        if (stack_replaces(low, high, old_low, g_array_index(frames, struct frame, 0).slot))
            g_tree_remove(stacks, key);
        node = g_tree_upper_bound(stacks, key);
    }
}

void stack_note_detour(struct thread_model *thread)
{
    if (stack_has_moved(thread->left_at, thread->stack_pointer)) {
        thread->detour_depth = thread->stack.depth;
        thread->detour_from = thread->left_at;
        thread->detour_slot = thread->stack_pointer;
    }
    thread->left_at = 0;
}

/* `left_at` may be 0. */
static void keep_stack(GTree *stacks, const struct stack *stack, uint64_t left_at)
{
    uint64_t low = MIN(stack_top(stack)->slot, left_at ? left_at : UINT64_MAX);
    forget_replaced(stacks, low, stack->frames[0].slot);
    if (low != FRAME_UNKNOWN_SLOT && g_tree_nnodes(stacks) < MOST_SUSPENDED)
        g_tree_insert(stacks, GSIZE_TO_POINTER(low - STACK_SWITCH_SLACK), stack_copy(stack));
}

void stack_suspend(struct stack_model *model, struct thread_model *thread)
{
    struct stack stack = thread->stack;
    if (stack.depth == 0)
        return;
    GTree *stacks = suspended_stacks(model, thread);
    size_t detour = thread->detour_depth;
    if (detour > 0 && detour < stack.depth && stack.frames[detour].slot == thread->detour_slot) {
        stack.depth = detour;
        keep_stack(stacks, &stack, thread->detour_from);
    }
    keep_stack(stacks, &thread->stack, thread->left_at);
    stack_pop_to(model, thread, 0);
}

/* The depth of the function's frame that holds the stack pointer, or 0. Also gives how far the
 * stack pointer is from where that frame last had it. */
static size_t depth_holding(const struct frame *frames, size_t depth, uint64_t stack_pointer,
                            const ff_function *function, uint64_t *distance)
{
    for (size_t i = depth; i-- > 0;) {
        const struct frame *frame = &frames[i], *inner = i + 1 < depth ? frame + 1 : NULL;
        if (frame->function != function || frame->slot < stack_pointer)
            continue;
        if (inner && inner->slot < stack_pointer)
            *distance = stack_pointer - inner->slot;
        else if (!inner || inner->slot == frame->slot || inner->kind == FRAME_SIGNAL)
            *distance = frame->slot - stack_pointer;
        else
            continue;
        return i + 1;
    }
    return 0;
}

bool stack_find_frame(struct stack_model *model, struct thread_model *thread,
                      const ff_function *function)
{
    uint64_t stack_pointer = thread->stack_pointer, least = UINT64_MAX;
    size_t depth =
        depth_holding(thread->stack.frames, thread->stack.depth, stack_pointer, function, &least);
    GTree *stacks = suspended_stacks(model, thread);
    GTreeNode *best = NULL, *node = g_tree_lower_bound(stacks, GSIZE_TO_POINTER(stack_pointer));
    for (unsigned i = 0; node && i < NEARBY_STACKS; i++, node = g_tree_node_next(node)) {
        const GArray *frames = g_tree_node_value(node);
        uint64_t distance;
        size_t found = depth_holding((const struct frame *)frames->data, frames->len, stack_pointer,
                                     function, &distance);
        if (found && distance < least) {
            best = node;
            depth = found;
            least = distance;
        }
    }
    if (best) {
        g_autoptr(GArray) frames = g_array_ref(g_tree_node_value(best));
        g_tree_remove(stacks, g_tree_node_key(best));
        stack_suspend(model, thread);
        stack_resume(model, thread, frames, depth);
    } else if (depth) {
        stack_pop_to(model, thread, depth);
    }
    return depth > 0;
}
