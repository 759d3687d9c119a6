/* profile_gather.c: charge what a thread does to the frames on its stack.
 *
 * Each thread keeps a running total. A row's inclusive cost grows by what that total gained while
 * the row was on the stack, so it is settled once, when its outermost activation is left. */
#include "analysis/profile/profile_gather.h"

static struct thread_profile *thread_profile_of(struct stack *stack)
{
    if (G_UNLIKELY(!stack->user)) {
        struct thread_profile *thread = g_new0(struct thread_profile, 1);
        thread->active = g_array_new(FALSE, TRUE, sizeof(uint32_t));
        stack->user = thread;
    }
    return stack->user;
}

/* ---- Calls that were made before the recording began ---- */

static struct cost *credit_of(struct thread_profile *thread, struct profile_row *row)
{
    struct cost *credit = g_hash_table_lookup(thread->credited, row);
    if (!credit) {
        credit = g_new0(struct cost, 1);
        g_hash_table_insert(thread->credited, row, credit);
    }
    return credit;
}

inline void credit_row(struct thread_profile *thread, struct profile_row *row,
                       const struct cost *cost)
{
    cost_add(&row->inclusive, cost);
    if (thread->credited)
        cost_add(credit_of(thread, row), cost);
}

/* A caller that is found was on the stack all along, whatever of that it has been given already. */
static void credit_the_past(struct thread_profile *thread, struct profile_row *row)
{
    if (!row)
        return;
    struct cost *credit = credit_of(thread, row), missing = cost_minus(&thread->total, credit);
    cost_add(&row->inclusive, &missing);
    *credit = thread->total;
}

static void adopt_orphan(struct gatherer *gatherer, struct thread_profile *thread,
                         struct profile_row *caller)
{
    if (!thread->orphan.callee)
        return;
    thread->orphan.caller = caller ? caller : stand_in_row(gatherer, STAND_IN_UNKNOWN);
    if (caller == thread->orphan.callee)
        thread->orphan.inclusive = (struct cost){0};
    call_add(call_record(gatherer, thread->orphan.caller, thread->orphan.callee, NULL, 0),
             &thread->orphan);
    thread->orphan = (struct profile_call){0};
}

static void enter_outermost(struct gatherer *gatherer, struct thread_profile *thread,
                            const struct frame *frame, const struct activation *activation)
{
    bool is_found_caller = frame->kind == FRAME_FOUND && frame->origin && !frame->resumed;
    bool has_no_caller = frame->kind == FRAME_FOUND || frame->kind == FRAME_CALL;
    adopt_orphan(gatherer, thread, is_found_caller ? activation->function : NULL);
    if (!thread->has_begun && has_no_caller)
        thread->credited = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    else if (!is_found_caller)
        g_clear_pointer(&thread->credited, g_hash_table_unref);
    thread->has_begun = true;
    if (has_no_caller)
        thread->orphan = (struct profile_call){.callee = activation->function,
                                               .count = frame_is_call(frame) && frame->selected};
    if (thread->credited) {
        credit_the_past(thread, activation->function);
        credit_the_past(thread, activation->module);
    }
}

/* ---- Frames ---- */

static struct profile_row *caller_row(struct gatherer *gatherer, const struct stack *stack,
                                      const struct activation *activation)
{
    const struct frame *frame = stack_top(stack);
    if (stack->depth > 1 && frame->origin == frame[-1].function)
        return activation[-1].function;
    if (frame->kind == FRAME_SIGNAL)
        return stand_in_row(gatherer, STAND_IN_SIGNAL);
    if (frame->kind == FRAME_COROUTINE)
        return stand_in_row(gatherer, STAND_IN_COROUTINE);
    if (stack->depth == 1)
        return NULL;
    return frame->origin ? function_row(gatherer, frame->origin)
                         : stand_in_row(gatherer, STAND_IN_UNKNOWN);
}

static inline void open_row(struct thread_profile *thread, struct profile_row *row, bool is_counted)
{
    if (!row)
        return;
    ++*times_on_stack(thread, row);
    row->calls += is_counted;
}

/* Returns whether that was its outermost activation. */
static inline bool close_row(struct thread_profile *thread, struct profile_row *row,
                             const struct cost *cost)
{
    if (!row || --*times_on_stack(thread, row) > 0)
        return false;
    credit_row(thread, row, cost);
    return true;
}

/* The rows and records that a new frame is charged to. */
static void look_up(struct gatherer *gatherer, struct thread_profile *thread,
                    const struct stack *stack, struct activation *activation)
{
    const struct frame *frame = stack_top(stack);
    activation->function = function_row(gatherer, frame->function);
    struct profile_row *caller = caller_row(gatherer, stack, activation);
    const ff_block *site = gatherer->details & PROFILE_PLACES ? frame->site : NULL;
    if (caller)
        activation->call =
            call_record(gatherer, caller, activation->function, site, site ? frame->site_index : 0);
    if (gatherer->details & PROFILE_MODULES &&
        (stack->depth == 1 || frame[-1].function->module != frame->function->module))
        activation->module = module_row(gatherer, frame->function->module);
    if (caller && site) {
        const struct profile_place *place = place_of(gatherer, site, frame->site_index, caller);
        activation->line = place->line;
        activation->inlined = place->inlined;
    }
    if (stack->depth == 1)
        enter_outermost(gatherer, thread, frame, activation);
    if (gatherer->details & PROFILE_PATHS)
        activation->path = path_enter(gatherer, thread, stack);
}

/* The caller's path, if that and the callee say all that look_up() would. Else NULL. */
static struct profile_path *deciding_path(const struct gatherer *gatherer,
                                          const struct stack *stack,
                                          const struct activation *activation)
{
    const struct frame *frame = stack_top(stack);
    if (stack->depth == 1 || gatherer->details & (PROFILE_PLACES | PROFILE_MODULES) ||
        frame->origin != frame[-1].function)
        return NULL;
    struct profile_path *parent = activation[-1].path;
    return parent && parent->function == activation[-1].function ? parent : NULL;
}

/* The tables are too large for the processor's caches, and most calls come in the same order. */
static void guess_or_look_up(struct gatherer *gatherer, struct thread_profile *thread,
                             const struct stack *stack, struct activation *activation)
{
    struct profile_path *parent = deciding_path(gatherer, stack, activation);
    struct profile_path *latest = parent ? parent->latest_child : NULL;
    struct profile_path *path = latest ? latest->follower : NULL;
    if (path && path->code == stack_top(stack)->function) {
        activation->function = path->function;
        activation->call = path->call;
        activation->path = parent->latest_child = path;
        return;
    }
    look_up(gatherer, thread, stack, activation);
    path = activation->path;
    if (!parent || path->parent != parent)
        return;
    path->code = stack_top(stack)->function;
    path->call = activation->call;
    parent->latest_child = (latest ? latest : path)->follower = path;
}

static void enter(void *state, struct stack *stack)
{
    struct thread_profile *thread = thread_profile_of(stack);
    if (!thread->activations || stack->depth > thread->capacity) {
        thread->capacity = 2 * stack->depth + 16;
        thread->activations = g_renew(struct activation, thread->activations, thread->capacity);
    }
    struct activation *activation = &thread->activations[stack->depth - 1];
    *activation = (struct activation){.start = thread->total};
    guess_or_look_up(state, thread, stack, activation);

    bool is_counted = frame_is_call(stack_top(stack)) && stack_top(stack)->selected;
    if (activation->call)
        activation->call->count += is_counted;
    if (activation->path)
        activation->path->calls += is_counted;
    open_row(thread, activation->function, is_counted);
    open_row(thread, activation->module, is_counted);
    open_row(thread, activation->line, is_counted);
    for (const struct profile_chain *each = activation->inlined; each; each = each->outer)
        open_row(thread, each->function, false);
}

static void leave(void *state, struct stack *stack)
{
    struct gatherer *gatherer = state;
    struct thread_profile *thread = stack->user;
    const struct activation *activation = &thread->activations[stack->depth - 1];
    struct cost cost = cost_minus(&thread->total, &activation->start);
    bool was_outermost = close_row(thread, activation->function, &cost);
    close_row(thread, activation->module, &cost);
    close_row(thread, activation->line, &cost);
    for (const struct profile_chain *each = activation->inlined; each; each = each->outer)
        close_row(thread, each->function, &cost);
    struct profile_call *call = activation->call;
    if (!call && thread->orphan.callee) {
        call = &thread->orphan;
        cost = thread->credited ? thread->total : cost;
    }
    if (!call) {
        activation->function->as_outermost += cost.instructions;
        return;
    }
    call->weight += cost.instructions;
    /* A weightier call is likelier to be the one that doubles the sum. */
    if (gatherer->details & PROFILE_WITNESSES && call->weight > 2 * call->witness_weight)
        witness_call(gatherer, thread, stack->depth - 1, call);
    if (was_outermost)
        cost_add(&call->inclusive, &cost);
}

static ff_status charge(void *state, struct stack *stack, const ff_batch *batch,
                        G_GNUC_UNUSED ff_error *error)
{
    if (!stack->selected || batch->event || stack->depth == 0)
        return FF_OK;
    struct gatherer *gatherer = state;
    struct thread_profile *thread = stack->user;
    struct activation *activation = &thread->activations[stack->depth - 1];
    activation->function->self.instructions += batch->instruction_count;
    thread->total.instructions += batch->instruction_count;
    if (batch->access_count) {
        uint64_t stores = 0, modifies = 0;
        for (size_t i = 0; i < batch->access_count; i++) {
            stores += batch->accesses[i].kind == FF_STORE;
            modifies += batch->accesses[i].kind == FF_MODIFY;
        }
        const struct cost cost = {0, {batch->access_count - stores - modifies, stores, modifies}};
        cost_add(&activation->function->self, &cost);
        cost_add(&thread->total, &cost);
    }
    if (activation->path)
        activation->path->self += batch->instruction_count;
    if (gatherer->block_places)
        charge_places(gatherer, thread, activation->function, batch);
    return FF_OK;
}

static void finish_thread(void *state, struct stack *stack)
{
    struct gatherer *gatherer = state;
    struct thread_profile *thread = thread_profile_of(stack);
    adopt_orphan(gatherer, thread, NULL);
    cost_add(&gatherer->profile->total, &thread->total);
    g_clear_pointer(&thread->credited, g_hash_table_unref);
    g_array_unref(thread->active);
    g_free(thread->activations);
    g_free(thread);
}

const struct stack_visitor profile_visitor = {enter, leave, charge, finish_thread};

static void sum_modules(struct gatherer *gatherer)
{
    const GPtrArray *functions = gatherer->profile->functions;
    for (guint i = 0; i < functions->len; i++) {
        const struct profile_row *row = functions->pdata[i];
        if (row->function)
            cost_add(&module_row(gatherer, row->function->module)->self, &row->self);
    }
}

ff_status profile_gather(const struct view *view, unsigned details, struct profile **profile,
                         ff_error *error)
{
    struct gatherer *gatherer = gatherer_new(view, details);
    ff_status status = stack_walk(view, details & PROFILE_ACCESSES ? FF_WANT_ACCESSES : 0,
                                  &profile_visitor, gatherer, error);
    if (details & PROFILE_MODULES)
        sum_modules(gatherer);
    return gatherer_finish(gatherer, status, profile);
}
