/* walk.c: yield the selected parts of a trace's batches, on one core or on all.
 *
 * A piece of a batch borrows its arrays, so nothing is copied and no instruction is looked at. */
#include "model/walk/walk.h"

#include "model/walk/filter.h"

enum { PROGRESS_STEP = 1 << 18, LEAST_SHARE = 1 << 20 };

enum phase {
    PHASE_LEAD_IN, /* before --from */
    PHASE_MAIN,
    PHASE_TAIL, /* the cursor has gone back to cut the last piece at --count */
};

struct walk {
    const struct view *view;
    unsigned want; /* of the cursor */
    bool context, hides_instructions, selected;
    ff_cursor *cursor;
    struct filter *filter; /* NULL if only threads and positions select */
    enum phase phase;
    bool repeating;     /* the tail starts with events that were already yielded */
    uint64_t remaining; /* instructions; UINT64_MAX if the cursor's window is the limit */
    uint64_t progress_start, progress_end, progress_due;

    ff_batch rest;  /* of the batch that is being split */
    unsigned taken; /* instructions of its first run that were already yielded */
    uint32_t taken_accesses;
    ff_batch piece;
    ff_run partial_run;
};

/* Whether a position's selection can be told only by walking there. */
static bool depends_on_history(const struct selection *selection)
{
    return selection->function || (selection->count && selection_filters(selection));
}

static uint64_t window_end(const struct view *view)
{
    const struct selection *selection = &view->selection;
    uint64_t available = view->summary->instructions - selection->from;
    bool is_limit = selection->count && !selection_filters(selection);
    return selection->from + (is_limit ? MIN(selection->count, available) : available);
}

static void seek_between(const struct walk *walk, uint64_t from, uint64_t end)
{
    bool is_last = end == walk->view->summary->instructions;
    ff_cursor_seek(walk->cursor, from, (is_last ? UINT64_MAX : end) - from);
}

/* NULL unless exactly one thread matters. A function's callers may be in a parent process. */
static const ff_thread *only_thread(const struct view *view)
{
    const ff_thread *thread, *only = NULL;
    for (uint32_t i = 0; !view->functions && (thread = ff_trace_thread(view->trace, i)); i++) {
        if (!view_selects_thread(view, thread))
            continue;
        if (only)
            return NULL;
        only = thread;
    }
    return only;
}

static ff_status enter_phase(struct walk *walk, enum phase phase, ff_error *error)
{
    const struct view *view = walk->view;
    bool is_hidden = phase == PHASE_LEAD_IN && !walk->context;
    g_clear_pointer(&walk->cursor, ff_cursor_close);
    ff_status status =
        ff_cursor_open(view->trace, is_hidden ? 0 : walk->want, &walk->cursor, error);
    if (status != FF_OK)
        return status;
    walk->phase = phase;
    ff_cursor_select_thread(walk->cursor, only_thread(view));
    if (phase == PHASE_LEAD_IN)
        seek_between(walk, 0, view->selection.from);
    else
        seek_between(walk, view->selection.from, window_end(view));
    return FF_OK;
}

ff_status walk_open(const struct view *view, unsigned want, struct walk **walk, ff_error *error)
{
    const struct selection *selection = &view->selection;
    bool context = want & WALK_CONTEXT;
    bool leads_in = selection->from > 0 && (context || selection->function);
    bool hides = want & FF_WANT_EVENTS_ONLY && (depends_on_history(selection) || selection->module);
    struct walk *opened = g_new(struct walk, 1);
    *opened = (struct walk){
        .view = view,
        .want = hides ? 0 : want & ~WALK_CONTEXT,
        .context = context,
        .hides_instructions = hides,
        .filter = selection->function || selection->module ? filter_new(view) : NULL,
        .remaining =
            selection->count && selection_filters(selection) ? selection->count : UINT64_MAX,
        .progress_start = leads_in ? 0 : selection->from,
        .progress_end = window_end(view),
        .progress_due = view->progress ? 0 : UINT64_MAX,
    };
    ff_status status = enter_phase(opened, leads_in ? PHASE_LEAD_IN : PHASE_MAIN, error);
    if (status != FF_OK)
        g_clear_pointer(&opened, walk_close);
    *walk = opened;
    return status;
}

void walk_close(struct walk *walk)
{
    if (!walk)
        return;
    ff_cursor_close(walk->cursor);
    filter_free(walk->filter);
    g_free(walk);
}

bool walk_selected(const struct walk *walk)
{
    return walk->selected;
}

/* Makes the piece that starts where `rest` does, and moves `rest` past it. */
static void cut_piece(struct walk *walk, const ff_run *runs, size_t run_count,
                      uint64_t instructions, size_t accesses)
{
    ff_batch *rest = &walk->rest;
    walk->piece = *rest;
    walk->piece.runs = runs;
    walk->piece.run_count = run_count;
    walk->piece.instruction_count = instructions;
    rest->position += instructions;
    if (rest->registers)
        rest->registers += instructions;
    if (rest->access_count == 0)
        return;
    walk->piece.access_count = accesses;
    rest->accesses += accesses;
    rest->access_count -= accesses;
    if (rest->values)
        rest->values += accesses;
}

static void cut_whole_runs(struct walk *walk, uint64_t most)
{
    ff_batch *rest = &walk->rest;
    const ff_run *first = rest->runs;
    size_t count = 0, accesses = 0;
    uint64_t instructions = 0;
    for (; count < rest->run_count && instructions + first[count].count <= most; count++) {
        instructions += first[count].count;
        accesses += first[count].access_count;
    }
    rest->runs += count;
    rest->run_count -= count;
    cut_piece(walk, first, count, instructions, accesses);
}

/* For a run that falls through into the function: first the part before it, then the rest. */
static void cut_part_of_run(struct walk *walk, uint64_t most)
{
    ff_batch *rest = &walk->rest;
    ff_run *part = &walk->partial_run;
    *part = *rest->runs;
    part->first += walk->taken;
    part->count = (uint16_t)MIN(part->count - walk->taken, most);
    size_t limit = MIN(part->access_count - walk->taken_accesses, rest->access_count);
    part->access_count = 0;
    while (part->access_count < limit &&
           rest->accesses[part->access_count].instruction < part->first + part->count)
        part->access_count++;
    walk->taken += part->count;
    walk->taken_accesses += part->access_count;
    if (walk->taken == rest->runs->count) {
        walk->taken = walk->taken_accesses = 0;
        rest->runs++;
        rest->run_count--;
    }
    cut_piece(walk, part, 1, part->count, part->access_count);
}

static ff_status read_batch(struct walk *walk, const ff_batch **batch, ff_error *error)
{
    ff_status status = ff_cursor_next(walk->cursor, batch, error);
    if (status == FF_END && walk->phase == PHASE_LEAD_IN) {
        status = enter_phase(walk, PHASE_MAIN, error);
        if (status == FF_OK)
            status = ff_cursor_next(walk->cursor, batch, error);
    }
    if (status == FF_OK && (*batch)->position >= walk->progress_due) {
        walk->progress_due = (*batch)->position + PROGRESS_STEP;
        walk->view->progress((*batch)->position - walk->progress_start,
                             walk->progress_end - walk->progress_start);
    }
    return status;
}

/* Returns false if the batch has to be split instead. */
static bool judge_whole(struct walk *walk, const ff_batch *batch)
{
    uint64_t until = UINT64_MAX;
    if (walk->filter && walk->phase != PHASE_TAIL)
        filter_follow(walk->filter, batch);
    if (!walk->filter || (walk->phase == PHASE_TAIL && !batch->event))
        walk->selected = true;
    else if (batch->kind != FF_BATCH_RUNS)
        walk->selected = filter_passes(walk->filter, batch);
    else
        walk->selected = filter_passes_at(walk->filter, batch->position, &until);
    return until == UINT64_MAX;
}

/* The next stretch that passes the filter as a whole, or fails it as a whole. */
static ff_status next_piece(struct walk *walk, const ff_batch **batch, ff_error *error)
{
    if (walk->rest.run_count == 0) {
        ff_status status = read_batch(walk, batch, error);
        if (status != FF_OK || judge_whole(walk, *batch))
            return status;
        walk->rest = **batch;
    }
    uint64_t until;
    walk->selected = filter_passes_at(walk->filter, walk->rest.position, &until);
    uint64_t most = until - walk->rest.position;
    if (walk->taken > 0 || most < walk->rest.runs->count)
        cut_part_of_run(walk, most);
    else
        cut_whole_runs(walk, most);
    *batch = &walk->piece;
    return FF_OK;
}

/* Only the cursor knows the stack pointer in the middle of a run, and the events that follow. */
static void enter_tail(struct walk *walk, const ff_batch *piece)
{
    if (walk->filter)
        filter_resume(walk->filter, piece->thread);
    walk->phase = PHASE_TAIL;
    walk->repeating = true;
    walk->rest.run_count = 0;
    ff_cursor_seek(walk->cursor, piece->position, walk->remaining);
}

static bool should_yield(struct walk *walk, const ff_batch *piece)
{
    walk->repeating = walk->repeating && piece->kind != FF_BATCH_RUNS;
    if (walk->repeating || !view_selects_thread(walk->view, piece->thread))
        return false;
    if (walk->phase == PHASE_LEAD_IN)
        walk->selected = false;
    if (walk->selected && walk->phase == PHASE_MAIN && piece->kind == FF_BATCH_RUNS) {
        if (piece->instruction_count >= walk->remaining) {
            enter_tail(walk, piece);
            return false;
        }
        walk->remaining -= piece->instruction_count;
    }
    return (walk->selected || walk->context) && (piece->event || !walk->hides_instructions);
}

ff_status walk_next(struct walk *walk, const ff_batch **batch, ff_error *error)
{
    for (;;) {
        ff_status status = next_piece(walk, batch, error);
        if (status != FF_OK || should_yield(walk, *batch))
            return status;
    }
}

/* FF_END means that the visitor stopped early. */
static ff_status visit_all(struct walk *walk, walk_visitor *visit, void *state, ff_error *error)
{
    for (;;) {
        const ff_batch *batch;
        ff_status status = walk_next(walk, &batch, error);
        if (status != FF_OK)
            return status == FF_END ? FF_OK : status;
        status = visit(state, batch, error);
        if (status != FF_OK)
            return status;
    }
}

ff_status walk_batches(const struct view *view, unsigned want, walk_visitor *visit, void *state,
                       ff_error *error)
{
    struct walk *walk;
    ff_status status = walk_open(view, want, &walk, error);
    if (status == FF_OK)
        status = visit_all(walk, visit, state, error);
    walk_close(walk);
    return status == FF_END ? FF_OK : status;
}

/* ---- On all cores ---- */

struct shared_walk {
    const struct view *view;
    unsigned want;
    walk_visitor *visit;
    char *states;
    size_t state_size;
    uint64_t next, end; /* the positions that no worker has taken */
};

struct share {
    uint64_t from, end;
    struct walk *walk; /* kept for the parcel's next share */
};

static ff_status take_share(void *context, void *parcel, G_GNUC_UNUSED ff_error *error)
{
    struct shared_walk *shared = context;
    struct share *share = parcel;
    const struct view *view = shared->view;
    if (shared->next >= shared->end)
        return FF_END;
    if (view->progress)
        view->progress(shared->next - view->selection.from, shared->end - view->selection.from);
    share->from = shared->next;
    share->end = MIN(ff_trace_boundary_after(view->trace, share->from + LEAST_SHARE), shared->end);
    shared->next = share->end;
    return FF_OK;
}

static ff_status walk_share(void *context, void *parcel, unsigned worker, ff_error *error)
{
    const struct shared_walk *shared = context;
    struct share *share = parcel;
    ff_status status =
        share->walk ? FF_OK : walk_open(shared->view, shared->want, &share->walk, error);
    if (status != FF_OK)
        return status;
    share->walk->progress_due = UINT64_MAX;
    seek_between(share->walk, share->from, share->end);
    return visit_all(share->walk, shared->visit, shared->states + worker * shared->state_size,
                     error);
}

static void clear_share(void *parcel)
{
    walk_close(((struct share *)parcel)->walk);
}

ff_status walk_parallel(const struct view *view, unsigned want, walk_visitor *visit, void *states,
                        size_t state_size, ff_error *error)
{
    static const struct stages stages = {take_share, walk_share,
                                         .parcel_size = sizeof(struct share), .clear = clear_share};
    struct shared_walk shared = {
        view, want, visit, states, state_size, view->selection.from, window_end(view)};
    if (depends_on_history(&view->selection) || want & WALK_CONTEXT ||
        shared.end - shared.next <= LEAST_SHARE)
        return walk_batches(view, want, visit, states, error);
    return share_stages(&stages, &shared, error);
}
