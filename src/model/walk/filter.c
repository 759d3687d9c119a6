/* filter.c: find the positions in a batch where a thread enters and leaves the selection.
 *
 * The call-stack model alone says whether a function is on the stack. */
#include "model/walk/filter.h"

#include "model/stack/stack.h"

enum verdict { NOT_KNOWN, FAILS, PASSES };

struct filter {
    const struct view *view;
    struct stack_model *model; /* NULL unless a function is selected */
    bool *passed;              /* by thread: its latest instruction did */
    GByteArray *functions;     /* an enum verdict for each function's id */
    uint8_t *modules;          /* the same by module index, after one for code from no file */
    /* The positions where the answer changes. It is false before the first. */
    GArray *edges, *spare_edges;
    guint next_edge;
};

static bool judge_function(struct filter *filter, const ff_function *function)
{
    const uint8_t unknown = NOT_KNOWN;
    while (function->id >= filter->functions->len)
        g_byte_array_append(filter->functions, &unknown, 1);
    bool passes = view_selects_function(filter->view, function);
    filter->functions->data[function->id] = passes ? PASSES : FAILS;
    return passes;
}

static inline bool selects_function(struct filter *filter, const ff_function *function)
{
    const GByteArray *known = filter->functions;
    enum verdict verdict = function->id < known->len ? known->data[function->id] : NOT_KNOWN;
    return G_LIKELY(verdict != NOT_KNOWN) ? verdict == PASSES : judge_function(filter, function);
}

static bool selects_module(struct filter *filter, const ff_block *block)
{
    const ff_module *module = block->mapping ? block->mapping->module : NULL;
    uint8_t *verdict = &filter->modules[module ? module->index + 1 : 0];
    if (*verdict == NOT_KNOWN)
        *verdict = view_selects_module(filter->view, module) ? PASSES : FAILS;
    return *verdict == PASSES;
}

/* Two changes at one position are none. */
static void add_edge(GArray *edges, uint64_t position)
{
    if (edges->len > 0 && g_array_index(edges, uint64_t, edges->len - 1) == position)
        g_array_set_size(edges, edges->len - 1);
    else
        g_array_append_val(edges, position);
}

/* A stack's `user` is the depth of its outermost frame of the function, or 0. */
static void enter(void *state, struct stack *stack)
{
    struct filter *filter = state;
    if (stack->user || !selects_function(filter, stack_top(stack)->function))
        return;
    stack->user = GSIZE_TO_POINTER(stack->depth);
    add_edge(filter->edges, stack->position);
}

static void leave(void *state, struct stack *stack)
{
    if (stack->depth != GPOINTER_TO_SIZE(stack->user))
        return;
    stack->user = NULL;
    add_edge(((struct filter *)state)->edges, stack->position);
}

struct filter *filter_new(const struct view *view)
{
    static const struct stack_visitor visitor = {.enter = enter, .leave = leave};
    uint32_t modules = 0;
    while (ff_trace_module(view->trace, modules))
        modules++;
    struct filter *filter = g_new(struct filter, 1);
    *filter = (struct filter){
        .view = view,
        .model = view->functions ? stack_model_new(view, &visitor, filter) : NULL,
        .passed = g_new0(bool, trace_thread_count(view->trace)),
        .functions = g_byte_array_new(),
        .modules = g_new0(uint8_t, modules + 1),
        .edges = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
        .spare_edges = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
    };
    return filter;
}

void filter_free(struct filter *filter)
{
    if (!filter)
        return;
    stack_model_finish(filter->model);
    g_free(filter->passed);
    g_byte_array_unref(filter->functions);
    g_free(filter->modules);
    g_array_unref(filter->edges);
    g_array_unref(filter->spare_edges);
    g_free(filter);
}

bool filter_passes_at(struct filter *filter, uint64_t position, uint64_t *until)
{
    const uint64_t *edges = (const uint64_t *)filter->edges->data;
    while (filter->next_edge < filter->edges->len && edges[filter->next_edge] <= position)
        filter->next_edge++;
    *until = filter->next_edge < filter->edges->len ? edges[filter->next_edge] : UINT64_MAX;
    return filter->next_edge % 2;
}

static bool is_in_function(struct filter *filter, const ff_thread *thread)
{
    return !filter->model || stack_model_stack(filter->model, thread)->user;
}

/* Makes the edges those of the part that is in the module too. A run lies in one module. */
static void narrow_to_module(struct filter *filter, const ff_batch *batch)
{
    GArray *narrowed = g_array_set_size(filter->spare_edges, 0);
    uint64_t position = batch->position, until = 0;
    bool in_function = false;
    for (const ff_run *run = batch->runs; run < batch->runs + batch->run_count; run++) {
        bool in_module = selects_module(filter, run->block);
        for (uint64_t end = position + run->count; position < end; position = MIN(until, end)) {
            if (position >= until)
                in_function = filter_passes_at(filter, position, &until);
            if ((in_function && in_module) != narrowed->len % 2)
                g_array_append_val(narrowed, position);
        }
    }
    filter->spare_edges = filter->edges;
    filter->edges = narrowed;
    filter->next_edge = 0;
}

void filter_follow(struct filter *filter, const ff_batch *batch)
{
    GArray *edges = g_array_set_size(filter->edges, 0);
    filter->next_edge = 0;
    if (is_in_function(filter, batch->thread))
        add_edge(edges, batch->position);
    if (filter->model)
        stack_model_feed(filter->model, batch, true, NULL); /* only a batch visitor can fail */
    if (batch->kind != FF_BATCH_RUNS || batch->run_count == 0)
        return;
    /* A return at the very end concerns the next batch. */
    uint64_t end = batch->position + batch->instruction_count;
    if (edges->len > 0 && g_array_index(edges, uint64_t, edges->len - 1) == end)
        g_array_set_size(edges, edges->len - 1);
    if (filter->view->selection.module && edges->len > 0)
        narrow_to_module(filter, batch);
    filter->passed[batch->thread->index] = filter->edges->len % 2;
}

/* They may come before their instruction, which may be the function's first. */
static bool accesses_pass(struct filter *filter, const ff_batch *batch)
{
    const ff_block *block = batch->runs->block;
    uint64_t address = block->instructions[batch->runs->first].address;
    return selects_module(filter, block) &&
           (is_in_function(filter, batch->thread) ||
            selects_function(filter,
                             ff_function_at(filter->view->symbols, block->mapping, address)));
}

bool filter_passes(struct filter *filter, const ff_batch *batch)
{
    if (!batch->event)
        return batch->run_count > 0 && accesses_pass(filter, batch);
    switch (batch->event->type) {
    case FF_EVENT_THREAD_START:
    case FF_EVENT_THREAD_END:
    case FF_EVENT_REGION_START:
    case FF_EVENT_REGION_END:
    case FF_EVENT_RENAME:
        return true;
    default:
        return filter->passed[batch->thread->index];
    }
}

void filter_resume(struct filter *filter, const ff_thread *thread)
{
    filter->passed[thread->index] = true;
}
