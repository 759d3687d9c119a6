/* diff_track.c: read one thread run by run, and skip through it by call depth. */
#include "analysis/diff/diff_track.h"

#include "model/walk/filter.h"

enum { RETURN_ADDRESS_SIZE = 8 };
#define BATCH_USED SIZE_MAX /* as next_run */

void track_open(struct track *track, const struct view *view, const struct flow_trace *flow,
                unsigned want, ff_error *error)
{
    *track = (struct track){
        .error = error,
        .filter = view->selection.function ? filter_new(view) : NULL,
        .blocks = flow_trace_blocks(flow),
    };
    track->status = ff_cursor_open(view->trace, want, &track->cursor, error);
}

void track_close(struct track *track)
{
    ff_cursor_close(track->cursor);
    filter_free(track->filter);
}

static void read_batch(struct track *track)
{
    ff_status status = ff_cursor_next(track->cursor, &track->batch, track->error);
    track->next_run = 0;
    if (status == FF_OK) {
        track->next_position = track->batch->position;
        track->next_accesses = track->batch->accesses;
        if (track->filter)
            filter_follow(track->filter, track->batch);
        return;
    }
    track->batch = NULL;
    if (status != FF_END)
        track->status = status;
}

const ff_access *track_more_accesses(struct track *track)
{
    read_batch(track);
    if (!track->batch || track->batch->kind != FF_BATCH_ACCESSES || !track->batch->access_count)
        return NULL;
    track->next_run = BATCH_USED;
    track->accesses_end = track->batch->accesses + track->batch->access_count;
    return track->access = track->batch->accesses;
}

static void follow_event(struct track *track, const ff_event *event)
{
    bool selected = !track->filter || filter_passes(track->filter, track->batch);
    switch (event->type) {
    case FF_EVENT_THREAD_START:
    case FF_EVENT_REGION_START:
        track->resumed = true;
        track->stack_pointer = event->resume.stack_pointer;
        break;
    case FF_EVENT_SIGNAL:
        if (!event->signal.handler)
            break;
        track->handlers++;
        track->signal = selected ? event->signal.number : 0;
        track->stack_pointer = event->signal.handler_stack_pointer;
        break;
    case FF_EVENT_SIGNAL_RETURN:
        track->handlers--;
        break;
    default:
        break;
    }
}

static void pass_instructions(struct track *track, unsigned count)
{
    track->index += count;
    track->position += count;
    while (track->access < track->accesses_end && track->access->instruction < track->index)
        track->access++;
}

/* Returns false if none of the run is selected. */
static bool enter_run(struct track *track)
{
    const ff_batch *batch = track->batch;
    const ff_run *run = &batch->runs[track->next_run++];
    if (track->next_run == batch->run_count)
        track->next_run = BATCH_USED;
    track->run = *run;
    track->block = track->blocks[run->block->id];
    track->index = run->first;
    track->end = run->first + run->count;
    track->position = track->next_position;
    track->next_position += run->count;
    track->access = track->next_accesses;
    if (batch->access_count)
        track->next_accesses += run->access_count;
    track->accesses_end = track->next_accesses;
    track->stack_before = track->stack_pointer;
    track->stack_pointer = run->stack_pointer;

    uint64_t until;
    bool passes = !track->filter || filter_passes_at(track->filter, track->position, &until);
    unsigned outside = passes ? 0 : (unsigned)MIN(until - track->position, run->count);
    if (outside) {
        track->resumed = true;
        track->signal = 0;
        pass_instructions(track, outside);
    }
    return outside < run->count;
}

static void next_run(struct track *track)
{
    track->resumed = false;
    track->signal = 0;
    for (;;) {
        if (track->next_run == BATCH_USED)
            read_batch(track);
        if (!track->batch) {
            track->ended = true;
            return;
        }
        if (track->batch->kind == FF_BATCH_RUNS && track->batch->run_count) {
            if (enter_run(track))
                return;
            continue;
        }
        if (track->batch->event)
            follow_event(track, track->batch->event);
        track->next_run = BATCH_USED;
    }
}

void track_start(struct track *track, const ff_thread *thread)
{
    track->ended = !thread || track->status != FF_OK;
    if (track->ended)
        return;
    ff_cursor_select_thread(track->cursor, thread);
    ff_cursor_seek(track->cursor, 0, UINT64_MAX);
    track->next_run = BATCH_USED;
    track->stack_pointer = 0;
    next_run(track);
    track->resumed = true;
}

void track_advance(struct track *track, unsigned count)
{
    if (track->index + count == track->end) {
        next_run(track);
        return;
    }
    pass_instructions(track, count);
    track->resumed = false;
    track->signal = 0;
}

void track_skip_handler(struct track *track)
{
    int outside = track->handlers - 1;
    uint64_t frame = track->stack_before + RETURN_ADDRESS_SIZE;
    do
        next_run(track);
    while (!track->ended && !track->resumed && track->handlers > outside &&
           track->stack_before <= frame);
}

/* Returns whether the target is in the rest of the run, and if so goes there. */
static bool find_in_run(struct track *track, const struct flow_node *target)
{
    for (unsigned i = track->index; target && i < track->end; i++) {
        if (track->block->nodes[i] != target)
            continue;
        if (i > track->index)
            track_advance(track, i - track->index);
        return true;
    }
    return false;
}

void track_skip_to(struct track *track, const struct flow_node *target)
{
    uint64_t callee_frame = 0; /* a callee runs until the stack pointer is above this */
    for (bool is_first = true; !track->ended && (is_first || !track->resumed); is_first = false) {
        if (track->signal) {
            track_skip_handler(track);
            continue;
        }
        bool is_in_callee = callee_frame != 0;
        if (!is_in_callee && find_in_run(track, target))
            return;
        for (const ff_access *access = track->access; !target && access < track->accesses_end;)
            track->saw_wide_stack_access |= track_is_wide_stack_access(track, access++);
        const struct flow_node *last = track->block->nodes[track->end - 1];
        if (track->run.stack_pointer > callee_frame)
            callee_frame = flow_node_calls(last) ? track->run.stack_pointer : 0;
        next_run(track);
        if (!is_in_callee && last->kind == FF_INSTRUCTION_RETURN)
            return;
    }
}
