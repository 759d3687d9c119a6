/* timeline.c: each thread's calls and events in the selection, nested and with times. */
#include "formats/base/timeline.h"

/* A recorded time, after so many of a thread's own instructions. */
struct anchor {
    uint64_t instructions, time;
};

struct lane {
    struct track track;
    const struct stack *stack; /* NULL unless it is between `begin` and `end` */
    uint64_t instructions;     /* so far, selected or not */
    struct anchor latest;
    GArray *anchors; /* the first event after each stretch of instructions; or NULL */
    guint next_anchor;
    double pace; /* nanoseconds for each instruction since `latest` */
};

struct timeline {
    const struct export_job *job;
    const struct timeline_visitor *visitor;
    void *state;
    struct lane *lanes; /* by thread index */
    GHashTable *begun;  /* lanes, by tid */
    bool wants_times;
};

/* ---- Times ---- */

static void add_anchor(struct lane *lane, uint64_t time)
{
    if (lane->instructions == lane->latest.instructions)
        return;
    if (!lane->anchors)
        lane->anchors = g_array_new(FALSE, FALSE, sizeof(struct anchor));
    lane->latest = (struct anchor){lane->instructions, time};
    g_array_append_val(lane->anchors, lane->latest);
}

static ff_status note_anchors(void *lanes, const ff_batch *batch, G_GNUC_UNUSED ff_error *error)
{
    struct lane *lane = (struct lane *)lanes + batch->thread->index;
    lane->instructions += batch->instruction_count;
    if (batch->event)
        add_anchor(lane, batch->event->time);
    return FF_OK;
}

/* The event that ends the selection's last stretch may lie anywhere after it. */
static ff_status find_anchors(const struct view *view, struct lane *lanes, ff_error *error)
{
    struct view whole = *view;
    whole.selection = (struct selection){.pid = view->selection.pid, .tid = view->selection.tid};
    whole.functions = NULL;
    ff_status status = walk_batches(&whole, 0, note_anchors, lanes, error);
    for (uint32_t i = 0, count = trace_thread_count(view->trace); i < count; i++) {
        add_anchor(&lanes[i], view->summary->duration);
        lanes[i] = (struct lane){.anchors = lanes[i].anchors};
    }
    return status;
}

static void pass_event(struct lane *lane, uint64_t time)
{
    lane->track.time = MAX(lane->track.time, time);
    lane->latest = (struct anchor){lane->instructions, lane->track.time};
    lane->pace = 0;
    for (; lane->anchors && lane->next_anchor < lane->anchors->len; lane->next_anchor++) {
        struct anchor next = g_array_index(lane->anchors, struct anchor, lane->next_anchor);
        if (next.instructions <= lane->instructions)
            continue;
        if (next.time > lane->latest.time)
            lane->pace = (double)(next.time - lane->latest.time) /
                         (double)(next.instructions - lane->instructions);
        break;
    }
}

static void pass_instructions(struct lane *lane, uint64_t count)
{
    lane->instructions += count;
    double elapsed = lane->pace * (double)(lane->instructions - lane->latest.instructions);
    lane->track.time = lane->latest.time + (uint64_t)elapsed;
}

/* ---- Frames ---- */

static void set_name(struct track *track, const char *name)
{
    memset(track->name, 0, sizeof track->name);
    g_strlcpy(track->name, name, sizeof track->name);
}

static struct lane *lane_of(const struct timeline *timeline, const struct stack *stack)
{
    struct lane *lane = &timeline->lanes[stack->thread->index];
    if (!lane->track.thread) {
        lane->track.thread = stack->thread;
        set_name(&lane->track, stack->thread->image->name);
        if (timeline->wants_times)
            pass_event(lane, stack->thread->image->time);
    }
    lane->track.position = MAX(lane->track.position, stack->position);
    return lane;
}

static void close_frames(const struct timeline *timeline, struct lane *lane, size_t depth)
{
    for (struct track *track = &lane->track; track->depth > depth; track->depth--)
        timeline->visitor->close(timeline->state, track, &lane->stack->frames[track->depth - 1]);
}

static void end_lane(const struct timeline *timeline, struct lane *lane)
{
    if (!lane || !lane->stack)
        return;
    close_frames(timeline, lane, 0);
    if (timeline->visitor->end)
        timeline->visitor->end(timeline->state, &lane->track);
    g_hash_table_remove(timeline->begun, GINT_TO_POINTER(lane->track.thread->tid));
    lane->stack = NULL;
}

/* A thread that execs has no event for its end, so it ends when its id is next used. */
static void begin_lane(const struct timeline *timeline, struct lane *lane,
                       const struct stack *stack)
{
    void *tid = GINT_TO_POINTER(stack->thread->tid);
    if (lane->stack)
        return;
    end_lane(timeline, g_hash_table_lookup(timeline->begun, tid));
    g_hash_table_insert(timeline->begun, tid, lane);
    lane->stack = stack;
    if (timeline->visitor->begin)
        timeline->visitor->begin(timeline->state, &lane->track);
}

static void take_event(const struct timeline *timeline, struct lane *lane, const ff_event *event,
                       const struct stack *stack)
{
    if (timeline->wants_times)
        pass_event(lane, event->time);
    lane->track.cpu = event->cpu;
    if (event->type == FF_EVENT_RENAME)
        set_name(&lane->track, (const char *)event->data);
    if (stack->selected && timeline->visitor->event) {
        begin_lane(timeline, lane, stack);
        timeline->visitor->event(timeline->state, &lane->track, event);
    }
}

static ff_status take_batch(void *state, struct stack *stack, const ff_batch *batch,
                            G_GNUC_UNUSED ff_error *error)
{
    const struct timeline *timeline = state;
    const struct timeline_visitor *visitor = timeline->visitor;
    struct lane *lane = lane_of(timeline, stack);
    if (batch->event)
        take_event(timeline, lane, batch->event, stack);
    if (batch->kind != FF_BATCH_RUNS)
        return FF_OK;
    while (stack->selected && lane->track.depth < stack->depth) {
        begin_lane(timeline, lane, stack);
        visitor->open(timeline->state, &lane->track, &stack->frames[lane->track.depth++]);
    }
    pass_instructions(lane, batch->instruction_count);
    bool failed =
        visitor->failed ? visitor->failed(timeline->state) : writer_failed(timeline->job->out);
    return failed ? FF_END : FF_OK;
}

static void leave_frame(void *timeline, struct stack *stack)
{
    close_frames(timeline, lane_of(timeline, stack), stack->depth - 1);
}

static void finish_thread(void *timeline, struct stack *stack)
{
    end_lane(timeline, lane_of(timeline, stack));
}

ff_status timeline_walk(const struct export_job *job, bool wants_times,
                        const struct timeline_visitor *visitor, void *state, ff_error *error)
{
    static const struct stack_visitor follower = {
        .leave = leave_frame, .batch = take_batch, .done = finish_thread};
    uint32_t count = trace_thread_count(job->view->trace);
    g_autofree struct lane *lanes = g_new0(struct lane, count);
    g_autoptr(GHashTable) begun = g_hash_table_new(NULL, NULL);
    struct timeline timeline = {job, visitor, state, lanes, begun, wants_times};
    ff_status status = wants_times ? find_anchors(job->view, lanes, error) : FF_OK;
    if (status == FF_OK)
        status = stack_walk(job->view, 0, &follower, &timeline, error);
    for (uint32_t i = 0; i < count; i++)
        g_clear_pointer(&lanes[i].anchors, g_array_unref);
    return status;
}
