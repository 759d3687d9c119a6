/* walk.c: yield the selected parts of a trace's batches, in order.
 *
 * A piece of a batch borrows its arrays, so nothing is copied and no instruction is looked at. */
#include "model/walk/walk.h"

#include "model/walk/filter.h"
#include "trace/recording/stream.h"

#include <unistd.h>

enum { PROGRESS_STEP = 1 << 18 };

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

bool walk_can_share(const struct view *view, unsigned want)
{
    return !view->is_streamed && !(want & WALK_CONTEXT) && !depends_on_history(&view->selection);
}

uint64_t walk_end(const struct view *view)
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

/* A call stack must be followed from the start. */
static uint64_t lead_in_start(const struct view *view)
{
    return view->selection.function ? 0 : view->context_from;
}

/* A recording has its events at hand. */
static bool is_streamed(const struct walk *walk)
{
    return walk->view->is_streamed && !(walk->want & FF_WANT_EVENTS_ONLY);
}

static ff_status open_stream(struct walk *walk, uint64_t from, ff_error *error)
{
    const struct view *view = walk->view;
    const ff_replay_options options = {view->summary->level, from, walk_end(view) - from};
    int socket = view->probe_socket ? g_steal_fd(view->probe_socket) : -1;
    ff_status status = stream_open(view->trace, &options, walk->want, socket, &walk->cursor, error);
    if (socket >= 0)
        close(socket);
    return status;
}

static ff_status open_cursor(struct walk *walk, uint64_t from, ff_error *error)
{
    const struct view *view = walk->view;
    if (is_streamed(walk))
        return walk->cursor ? FF_OK : open_stream(walk, from, error);
    bool is_hidden = walk->phase == PHASE_LEAD_IN && !walk->context;
    g_clear_pointer(&walk->cursor, ff_cursor_close);
    return ff_cursor_open(view->trace, is_hidden ? 0 : walk->want, &walk->cursor, error);
}

static ff_status enter_phase(struct walk *walk, enum phase phase, ff_error *error)
{
    const struct view *view = walk->view;
    uint64_t from = phase == PHASE_LEAD_IN ? lead_in_start(view) : view->selection.from;
    walk->phase = phase;
    ff_status status = open_cursor(walk, from, error);
    if (status != FF_OK)
        return status;
    ff_cursor_select_thread(walk->cursor, only_thread(view));
    seek_between(walk, from, phase == PHASE_LEAD_IN ? view->selection.from : walk_end(view));
    return FF_OK;
}

ff_status walk_open(const struct view *view, unsigned want, struct walk **walk, ff_error *error)
{
    const struct selection *selection = &view->selection;
    bool context = want & WALK_CONTEXT;
    bool leads_in = selection->from > lead_in_start(view) && (context || selection->function);
    bool hides = want & FF_WANT_EVENTS_ONLY && (depends_on_history(selection) || selection->module);
    struct walk *opened = g_new(struct walk, 1);
    *opened = (struct walk){
        .view = view,
        .want = hides ? 0 : want & ~(WALK_CONTEXT | WALK_QUICK_VISITS),
        .context = context,
        .hides_instructions = hides,
        .filter = selection->function || selection->module ? filter_new(view) : NULL,
        .remaining =
            selection->count && selection_filters(selection) ? selection->count : UINT64_MAX,
        .progress_start = leads_in ? lead_in_start(view) : selection->from,
        .progress_end = walk_end(view),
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

void walk_cover(struct walk *walk, uint64_t from, uint64_t end)
{
    walk->progress_due = UINT64_MAX;
    seek_between(walk, from, end);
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
