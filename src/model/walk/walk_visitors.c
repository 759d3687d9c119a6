/* walk_visitors.c: the walks that are only a visitor over walk.c's: by batch, by instruction,
 * and totals. */
#include "model/walk/read_ahead.h"

struct forwarder {
    walk_visitor *visit;
    context_visitor *visit_with_context; /* in place of that */
    void *state;
};

static ff_status forward(void *state, const ff_batch *batch, G_GNUC_UNUSED const void *notes,
                         bool is_selected, ff_error *error)
{
    const struct forwarder *to = state;
    return to->visit ? to->visit(to->state, batch, error)
                     : to->visit_with_context(to->state, batch, is_selected, error);
}

static ff_status forward_all(const struct view *view, unsigned want, struct forwarder to,
                             ff_error *error)
{
    struct walk *walk;
    ff_status status = walk_open(view, want, &walk, error);
    if (status == FF_OK)
        status = read_ahead(view, walk, want, &(struct reader){.visit = forward}, &to, error);
    walk_close(walk);
    return status;
}

ff_status walk_batches(const struct view *view, unsigned want, walk_visitor *visit, void *state,
                       ff_error *error)
{
    return forward_all(view, want, (struct forwarder){visit, NULL, state}, error);
}

ff_status walk_with_context(const struct view *view, unsigned want, context_visitor *visit,
                            void *state, ff_error *error)
{
    return forward_all(view, want, (struct forwarder){NULL, visit, state}, error);
}

struct stepper {
    step_visitor *visit;
    void *state;
};

static ff_status visit_steps(void *state, const ff_batch *batch, ff_error *error)
{
    const struct stepper *stepper = state;
    ff_status status = FF_OK;
    for (struct step step = steps_of(batch); status == FF_OK && step_next(&step);)
        status = stepper->visit(stepper->state, &step, error);
    return status;
}

ff_status walk_steps(const struct view *view, unsigned want, step_visitor *visit, void *state,
                     ff_error *error)
{
    return walk_batches(view, want, visit_steps, &(struct stepper){visit, state}, error);
}

static ff_status count_batch(void *state, const ff_batch *batch, G_GNUC_UNUSED ff_error *error)
{
    struct selected_counts *counts = state;
    counts->accesses += batch->access_count;
    if (batch->kind != FF_BATCH_RUNS)
        return FF_OK;
    uint64_t calls = 0, syscalls = 0;
    for (const ff_run *run = batch->runs; run < batch->runs + batch->run_count; run++) {
        ff_instruction_kind last = run->block->instructions[run->first + run->count - 1].kind;
        calls += last == FF_INSTRUCTION_CALL || last == FF_INSTRUCTION_CALL_INDIRECT;
        syscalls += last == FF_INSTRUCTION_SYSCALL;
    }
    counts->instructions += batch->instruction_count;
    counts->calls += calls;
    counts->syscalls += syscalls;
    return FF_OK;
}

struct selected_counts whole_trace_counts(const ff_summary *summary)
{
    uint64_t accesses =
        summary->level == FF_LEVEL_FLOW ? 0 : summary->loads + summary->stores + summary->modifies;
    return (struct selected_counts){summary->instructions, accesses, summary->calls,
                                    summary->syscalls};
}

ff_status walk_count(const struct view *view, struct selected_counts *counts, ff_error *error)
{
    const struct selection *selection = &view->selection;
    if (!selection->from && !selection->count && !selection_filters(selection) &&
        !view->is_streamed) {
        *counts = whole_trace_counts(view->summary);
        return FF_OK;
    }
    g_autofree struct selected_counts *parts = g_new0(struct selected_counts, walk_worker_count());
    ff_status status =
        walk_parallel(view, FF_WANT_ACCESSES, count_batch, parts, sizeof *parts, error);
    *counts = (struct selected_counts){0};
    for (unsigned i = 0; i < walk_worker_count(); i++) {
        counts->instructions += parts[i].instructions;
        counts->accesses += parts[i].accesses;
        counts->calls += parts[i].calls;
        counts->syscalls += parts[i].syscalls;
    }
    return status;
}
