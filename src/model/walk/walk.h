/* walk.h: the walks over a view's selection that all commands share. */
#pragma once

#include "model/select.h"
#include "model/walk/share.h"

/* ---- Batch by batch ---- */

/* Yields the selected parts of batches; they obey every rule of ff_batch. An event is selected
 * with the instruction before it. Starts, ends and renames of selected threads always are. */
struct walk;

/* Add this to the FF_WANT_ flags to get, from the view's `context_from` on, also what the selected
 * threads did outside the selection. It is for keeping call stacks or other state right. */
#define WALK_CONTEXT (1U << 16)
/* Add this if a visit costs little more than decoding. Decoding ahead then pays only on a core that
 * no replay needs. */
#define WALK_QUICK_VISITS (1U << 17)

ff_status walk_open(const struct view *view, unsigned want, struct walk **walk, ff_error *error);
void walk_close(struct walk *walk); /* accepts NULL */
/* Returns FF_END after the last batch. */
ff_status walk_next(struct walk *walk, const ff_batch **batch, ff_error *error);
/* Whether the latest batch is selected; always so without WALK_CONTEXT. */
bool walk_selected(const struct walk *walk);

/* The position after the last that the selection can have. */
uint64_t walk_end(const struct view *view);

/* Returns FF_OK to go on, FF_END to stop early without an error, or a failure. */
typedef ff_status walk_visitor(void *state, const ff_batch *batch, ff_error *error);

/* The same, for a walk with WALK_CONTEXT. */
typedef ff_status context_visitor(void *state, const ff_batch *batch, bool is_selected,
                                  ff_error *error);

/* These visit every batch in order, on the calling thread, while another decodes ahead. They return
 * FF_OK at the end. */
ff_status walk_batches(const struct view *view, unsigned want, walk_visitor *visit, void *state,
                       ff_error *error);
ff_status walk_with_context(const struct view *view, unsigned want, context_visitor *visit,
                            void *state, ff_error *error);

/* ---- On all cores ---- */

/* False if the walk must be made in one piece, as when the selection depends on all before it. */
bool walk_can_share(const struct view *view, unsigned want);
/* Has a walk that can be shared go on at `from`, up to `end`, and without showing progress. */
void walk_cover(struct walk *walk, uint64_t from, uint64_t end);

/* Shares ranges of positions out among walk_worker_count() workers. Worker N passes element N of
 * the array `states`, whose elements have `state_size` bytes, to `visit`. Each sees its batches in
 * order, with gaps. A walk that cannot be shared gets only the first worker. */
ff_status walk_parallel(const struct view *view, unsigned want, walk_visitor *visit, void *states,
                        size_t state_size, ff_error *error);

/* For work that is mostly independent, but leaves a little that must be done in order. */
struct relay {
    /* Returns true if so much is left that the worker should wait for its turn. */
    bool (*visit)(void *state, const ff_batch *batch);
    /* Does what is left, once all earlier shares have ended. The last call of a share says so. */
    ff_status (*settle)(void *state, bool ends_share, ff_error *error);
};

/* As walk_parallel(), for a walk that can be shared. */
ff_status walk_relay(const struct view *view, unsigned want, const struct relay *relay,
                     void *states, size_t state_size, ff_error *error);

/* ---- Instruction by instruction ---- */

typedef enum {
    STEP_INSTRUCTION,
    STEP_MORE_ACCESSES,    /* of `instruction`, which has a step of its own; not an instruction */
    STEP_FAULTED_ACCESSES, /* what `instruction` did before it faulted; not one either */
    STEP_EVENT,
} step_kind;

struct step {
    step_kind kind;
    const ff_thread *thread;
    uint64_t position;
    const ff_block *block;             /* NULL in STEP_EVENT */
    const ff_instruction *instruction; /* likewise */
    const ff_access *accesses;
    const ff_value *values; /* one for each access, or NULL */
    size_t access_count;
    const ff_registers *registers; /* before the instruction, then after it; or NULL */
    const ff_event *event;         /* NULL unless STEP_EVENT */
    /* Private from here on. */
    const ff_batch *batch;
    const ff_run *run, *runs_end;
    size_t next_access, run_accesses_end;
    unsigned next_index, end_index;
    uint64_t next_position;
};

/* Takes one batch apart:
 *
 *     for (struct step step = steps_of(batch); step_next(&step);)
 *         ...
 */
static inline struct step steps_of(const ff_batch *batch)
{
    static const step_kind kinds[] = {
        [FF_BATCH_RUNS] = STEP_INSTRUCTION,
        [FF_BATCH_ACCESSES] = STEP_MORE_ACCESSES,
        [FF_BATCH_FAULTED_ACCESSES] = STEP_FAULTED_ACCESSES,
        [FF_BATCH_EVENT] = STEP_EVENT,
    };
    return (struct step){
        .kind = kinds[batch->kind],
        .thread = batch->thread,
        .position = batch->position,
        .next_position = batch->position,
        .batch = batch,
        .run = batch->runs,
        .runs_end = batch->run_count ? batch->runs + batch->run_count : batch->runs,
    };
}

/* After the runs comes the event, once. */
static inline bool step_to_event(struct step *step)
{
    if (step->event || !step->batch->event)
        return false;
    step->event = step->batch->event;
    step->registers = step->batch->registers;
    return true;
}

static inline bool step_next(struct step *step)
{
    const ff_batch *batch = step->batch;
    if (step->next_index == step->end_index) {
        if (step->run == step->runs_end)
            return step_to_event(step);
        const ff_run *run = step->run++;
        step->block = run->block;
        step->next_index = run->first;
        step->end_index = run->first + (run->count ? run->count : 1U);
        step->run_accesses_end += batch->access_count ? run->access_count : 0;
    }
    unsigned index = step->next_index++;
    size_t first = step->next_access;
    while (step->next_access < step->run_accesses_end &&
           batch->accesses[step->next_access].instruction == index)
        step->next_access++;
    step->instruction = &step->block->instructions[index];
    step->position = step->next_position++;
    step->access_count = step->next_access - first;
    step->accesses = step->access_count ? batch->accesses + first : NULL;
    step->values = batch->values ? batch->values + first : NULL;
    if (batch->registers)
        step->registers = batch->registers + (step->position - batch->position);
    return true;
}

typedef ff_status step_visitor(void *state, const struct step *step, ff_error *error);

/* walk_batches() and steps_of() in one. Hot loops do better to call those two themselves. */
ff_status walk_steps(const struct view *view, unsigned want, step_visitor *visit, void *state,
                     ff_error *error);

/* ---- Totals ---- */

struct selected_counts {
    uint64_t instructions, accesses, calls, syscalls;
};

struct selected_counts whole_trace_counts(const ff_summary *summary);

/* Exact. Walks only if the selection is not the whole trace. */
ff_status walk_count(const struct view *view, struct selected_counts *counts, ff_error *error);
