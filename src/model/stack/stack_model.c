/* stack_model.c: take a thread's batches, piece by piece, through its call stack and its visitor.
 */
#include "model/stack/stack_model.h"

#include "symbols/call_sites.h"

struct stack_model *stack_model_new(const struct view *view, const struct stack_visitor *visitor,
                                    void *state)
{
    struct stack_model *model = g_new(struct stack_model, 1);
    *model = (struct stack_model){
        .view = view,
        .visitor = *visitor,
        .state = state,
        .threads = g_new0(struct thread_model, trace_thread_count(view->trace)),
        .thread_count = trace_thread_count(view->trace),
        .blocks = g_new0(struct block_code, view_block_limit(view)),
        .shapes = block_shapes_new(view),
        .cuts = g_array_new(FALSE, FALSE, sizeof(struct cut)),
        .suspended = suspended_table_new(),
    };
    return model;
}

static struct thread_model *thread_model_of(struct stack_model *model, const ff_thread *thread)
{
    struct thread_model *known = &model->threads[thread->index];
    if (!known->active)
        *known = (struct thread_model){
            .stack.thread = thread, .transfer.kind = TRANSFER_GAP, .active = true};
    return known;
}

static void retire_thread(struct stack_model *model, struct thread_model *thread)
{
    if (!thread->active)
        return;
    stack_pop_to(model, thread, 0);
    if (model->visitor.done)
        model->visitor.done(model->state, &thread->stack);
    g_clear_pointer(&thread->stack.frames, g_free);
    g_clear_pointer(&thread->interruptions, g_array_unref);
    thread->active = false;
}

void stack_model_finish(struct stack_model *model)
{
    if (!model)
        return;
    for (uint32_t i = 0; i < model->thread_count; i++)
        retire_thread(model, &model->threads[i]);
    stack_forget_forks(&model->forks);
    g_hash_table_unref(model->suspended);
    g_free(model->threads);
    g_free(model->blocks);
    g_free(model->shapes);
    g_array_unref(model->cuts);
    g_free(model);
}

const struct stack *stack_model_stack(struct stack_model *model, const ff_thread *thread)
{
    return &thread_model_of(model, thread)->stack;
}

/* ---- Whose code a block is ---- */

const ff_function *stack_owner_of(const struct stack_model *model, const struct stack *stack,
                                  const ff_mapping *mapping, uint64_t address)
{
    const struct view *view = model->view;
    const ff_function *part = ff_function_at(view->symbols, mapping, address);
    /* A part that the user asks for by name is a frame, or it could never be on the stack. */
    if (view->functions && view_selects_function(view, part))
        return part;
    return symbolizer_whole_function(view->symbols, mapping, part,
                                     stack->depth ? stack_top(stack)->function : NULL);
}

/* ---- Runs ---- */

static void land_at_run(struct stack_model *model, struct thread_model *thread, const ff_run *run)
{
    const ff_block *block = run->block;
    struct landing landing = {model->blocks[block->id].function, block->mapping,
                              block->instructions[run->first].address,
                              model->blocks[block->id].is_stub};
    if (!landing.function || run->first > 0) {
        landing.function = stack_owner_of(model, &thread->stack, block->mapping, landing.address);
        landing.is_stub = function_is_stub(landing.function);
        if (run->first == 0)
            model->blocks[block->id] = (struct block_code){landing.function, landing.is_stub};
    }
    if (thread->transfer.kind >= TRANSFER_UNWIND ||
        landing.function != stack_top(&thread->stack)->function)
        stack_land(model, thread, &landing);
    else
        thread->transfer.kind = TRANSFER_JUMP;
}

struct thread_model *stack_arrive(struct stack_model *model, const ff_thread *thread,
                                  const ff_run *run)
{
    struct thread_model *known = thread_model_of(model, thread);
    land_at_run(model, known, run);
    return known;
}

/* As land_at_run(), but quicker for ordinary calls, stubs and returns, which are nearly all there
 * is. */
G_ALWAYS_INLINE static inline void land_quickly(struct stack_model *model,
                                                struct thread_model *thread, const ff_run *run)
{
    const struct block_code *code = &model->blocks[run->block->id];
    struct transfer *transfer = &thread->transfer;
    if (code->function && run->first == 0) {
        if (transfer->kind == TRANSFER_JUMP &&
            code->function == stack_top(&thread->stack)->function)
            return;
        if (transfer->kind == TRANSFER_CALL && code->is_stub)
            return;
        if (transfer->kind == TRANSFER_CALL && transfer->slot == thread->stack_pointer) {
            stack_enter(model, thread,
                        &(struct landing){code->function, run->block->mapping, 0, false},
                        FRAME_CALL, stack_top(&thread->stack)->function, transfer->slot);
            transfer->kind = TRANSFER_JUMP;
            return;
        }
    }
    land_at_run(model, thread, run);
}

/* Notes how control left the last run of a piece. */
G_ALWAYS_INLINE static inline void depart(struct stack_model *model, struct thread_model *thread,
                                          const ff_run *run, ff_instruction_kind kind)
{
    thread->stack_pointer = run->stack_pointer;
    transfer_kind pending = thread->transfer.kind;
    /* A stub is on its way to the callee even as it calls and returns, which a retpoline does. */
    if (G_UNLIKELY(pending != TRANSFER_JUMP) &&
        (kind < FF_INSTRUCTION_CALL || pending == TRANSFER_CALL || pending == TRANSFER_TAIL_CALL ||
         (pending == TRANSFER_SIGNAL_EXIT && kind == FF_INSTRUCTION_SYSCALL)))
        return;
    thread->transfer = (struct transfer){.site = run->block->original,
                                         .site_mapping = run->block->mapping,
                                         .site_index = run->first + run->count - 1,
                                         .slot = run->stack_pointer};
    if (kind == FF_INSTRUCTION_CALL || kind == FF_INSTRUCTION_CALL_INDIRECT) {
        thread->transfer.kind = TRANSFER_CALL;
        if (G_UNLIKELY(thread->left_at))
            stack_note_detour(thread);
    } else if (kind == FF_INSTRUCTION_RETURN) {
        stack_return(model, thread);
    } else if (kind == FF_INSTRUCTION_JUMP_INDIRECT) {
        uint64_t slot = stack_top(&thread->stack)->slot;
        bool is_far = run->stack_pointer > slot || (thread->left_at && run->stack_pointer != slot);
        thread->transfer.kind = is_far ? TRANSFER_UNWIND : TRANSFER_INDIRECT;
    }
}

/* Moves `piece` on to the runs that follow it, given how many and what they hold. */
static inline void advance_piece(ff_batch *piece, const ff_run *runs, size_t run_count,
                                 uint64_t instructions, size_t accesses)
{
    piece->position += piece->instruction_count;
    if (piece->registers)
        piece->registers += piece->instruction_count;
    if (piece->accesses) {
        piece->accesses += piece->access_count;
        if (piece->values)
            piece->values += piece->access_count;
        piece->access_count = accesses;
    }
    piece->runs = runs;
    piece->run_count = run_count;
    piece->instruction_count = instructions;
}

static inline ff_status visit_piece(struct stack_model *model, struct thread_model *thread,
                                    const ff_batch *piece, ff_error *error)
{
    ff_status status = FF_OK;
    if (model->visitor.batch)
        status = model->visitor.batch(model->state, &thread->stack, piece, error);
    thread->stack.position = piece->position + piece->instruction_count;
    return status;
}

/* For hand-written code that runs on into the next function. Reports all but the part of the run
 * that is in its last function, and leaves that part in `rest`. */
static ff_status fall_through(struct stack_model *model, struct thread_model *thread,
                              ff_batch *piece, ff_run *rest, ff_error *error)
{
    ff_status status = FF_OK;
    ff_run part = *rest;
    while (status == FF_OK &&
           (part.count = count_in_function(model->view, rest->block, rest->first)) < rest->count) {
        part.first = rest->first;
        part.stack_pointer = thread->stack_pointer;
        part.access_count = 0;
        while (piece->accesses && part.access_count < rest->access_count &&
               piece->accesses[piece->access_count + part.access_count].instruction <
                   part.first + part.count)
            part.access_count++;
        advance_piece(piece, &part, 1, part.count, part.access_count);
        status = visit_piece(model, thread, piece, error);
        piece->runs = NULL;
        depart(model, thread, &part, FF_INSTRUCTION_PLAIN);
        rest->first += part.count;
        rest->count -= part.count;
        rest->access_count -= part.access_count;
        land_at_run(model, thread, rest);
    }
    return status;
}

static void note_stack_load(struct thread_model *thread, const ff_run *run)
{
    if (!thread->left_at && loads_stack_pointer(run->block, run->first, run->count))
        thread->left_at = thread->stack_pointer;
}

static ff_status feed_runs(struct stack_model *model, struct thread_model *thread,
                           const ff_batch *batch, const struct cut *cut, ff_error *error)
{
    ff_batch piece = *batch;
    piece.instruction_count = piece.access_count = 0;
    if (batch->access_count == 0)
        piece.accesses = NULL;
    for (struct cut done = {0}; done.runs < batch->run_count; done = *cut++) {
        const ff_run *run = &batch->runs[done.runs];
        ff_run rest;
        ff_status status = FF_OK;
        land_quickly(model, thread, run);
        if (G_UNLIKELY(cut->is_unusual)) {
            note_stack_load(thread, run);
            rest = *run;
            status = fall_through(model, thread, &piece, &rest, error);
            advance_piece(&piece, &rest, 1, rest.count, rest.access_count);
        } else {
            advance_piece(&piece, run, cut->runs - done.runs, cut->instructions - done.instructions,
                          cut->accesses - done.accesses);
        }
        if (status != FF_OK || (status = visit_piece(model, thread, &piece, error)) != FF_OK)
            return status;
        depart(model, thread, &batch->runs[cut->runs - 1], cut->last_kind);
    }
    return FF_OK;
}

/* The same for a visitor that wants no pieces. */
static void pass_runs(struct stack_model *model, struct thread_model *thread, const ff_batch *batch,
                      const struct cut *cut)
{
    const ff_run *runs = batch->runs;
    for (size_t done = 0, count = batch->run_count; done < count; done = cut++->runs) {
        land_quickly(model, thread, &runs[done]);
        if (G_UNLIKELY(cut->is_unusual)) {
            ff_run rest = runs[done];
            note_stack_load(thread, &rest);
            fall_through(model, thread, &(ff_batch){.position = thread->stack.position}, &rest,
                         NULL);
        }
        thread->stack.position = batch->position + cut->instructions;
        depart(model, thread, &runs[cut->runs - 1], cut->last_kind);
    }
}

/* An exec ends its threads with no event, and a build has thousands of them. */
static void retire_replaced_threads(struct stack_model *model, const ff_thread *heir)
{
    const ff_image *replaced = heir->image->parent;
    if (heir->image->origin != FF_IMAGE_EXEC || heir->tid != heir->image->pid)
        return;
    for (uint32_t index = heir->index; index-- > 0;) {
        const ff_thread *thread = ff_trace_thread(model->view->trace, index);
        if (thread->image != replaced)
            continue;
        retire_thread(model, &model->threads[index]);
        if (thread->tid == replaced->pid)
            break;
    }
}

ff_status stack_feed_cut(struct stack_model *model, const ff_batch *batch, const struct cut *cuts,
                         bool selected, ff_error *error)
{
    struct thread_model *thread = thread_model_of(model, batch->thread);
    bool ends = batch->event && batch->event->type == FF_EVENT_THREAD_END;
    thread->stack.position = batch->position;
    thread->stack.selected = selected;
    if (batch->kind == FF_BATCH_RUNS) {
        if (model->visitor.batch)
            return feed_runs(model, thread, batch, cuts, error);
        pass_runs(model, thread, batch, cuts);
        return FF_OK;
    }
    if (batch->event && batch->event->type == FF_EVENT_THREAD_START)
        retire_replaced_threads(model, batch->thread);
    if (ends)
        stack_pop_to(model, thread, 0);
    ff_status status = visit_piece(model, thread, batch, error);
    if (ends)
        retire_thread(model, thread);
    else if (batch->event)
        stack_follow_event(model, thread, batch->event);
    else if (batch->kind == FF_BATCH_ACCESSES)
        thread->stack.position = batch->position + 1;
    return status;
}

ff_status stack_model_feed(struct stack_model *model, const ff_batch *batch, bool selected,
                           ff_error *error)
{
    struct cut *cuts = (struct cut *)g_array_set_size(model->cuts, (guint)batch->run_count)->data;
    if (batch->kind == FF_BATCH_RUNS)
        find_cuts(model->view, model->shapes, batch, cuts);
    return stack_feed_cut(model, batch, cuts, selected, error);
}
