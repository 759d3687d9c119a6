/* motion.c: find the nearest breakpoint, watchpoint, signal or end of a step.
 *
 * As on a live target, a watchpoint stops after the access going forwards, and before it going
 * backwards. Signals stop only going forwards. */
#include "gdb/motion.h"

static const ff_image *image_of(const struct motion *motion)
{
    return motion->state->program->image;
}

static void arrive(struct motion *motion, struct stop stop)
{
    motion->stop = stop;
    state_move(motion->state, stop.when);
}

/* The image's first instruction from `position` on, or its last before it. */
static bool image_instruction(struct motion *motion, uint64_t position, bool backward,
                              struct executed *found)
{
    struct history *history = motion->state->history;
    const ff_thread *thread;
    bool any = false;
    for (uint32_t i = 0; (thread = ff_trace_thread(history->view->trace, i)); i++) {
        const struct thread_timeline *life = &history->timeline.threads[i];
        bool may_be_nearer = !any || (backward ? life->end > moment_after(found->position)
                                               : life->start < moment_before(found->position));
        struct executed offered;
        if (thread->image != image_of(motion) || !thread->instructions || !may_be_nearer ||
            !history_instruction(history, NULL, thread, position, backward, &offered))
            continue;
        if (!any || (offered.position > found->position) == backward)
            *found = offered;
        any = true;
    }
    return any;
}

static struct stop beginning(struct motion *motion)
{
    struct executed first;
    if (!image_instruction(motion, 0, false, &first))
        return motion->stop;
    return (struct stop){
        .reason = STOP_BEGINNING, .when = moment_before(first.position), .thread = first.thread};
}

/* After the last instruction, or at a signal that follows it. */
static struct stop ending(struct motion *motion)
{
    const struct history *history = motion->state->history;
    struct executed last;
    if (!image_instruction(motion, history->view->summary->instructions, true, &last))
        return motion->stop;
    struct stop end = {
        .reason = STOP_END, .when = moment_after(last.position), .thread = last.thread};
    const GArray *signals = history->timeline.signals;
    for (guint i = count_until(signals, end.when); i < signals->len; i++) {
        const struct signal_mark *signal = &g_array_index(signals, struct signal_mark, i);
        if (signal->thread->image == image_of(motion)) {
            end.when = signal->when;
            end.thread = signal->thread;
        }
    }
    return end;
}

void motion_init(struct motion *motion, struct state *state)
{
    *motion = (struct motion){.state = state};
    for (unsigned kind = 0; kind < TRAP_KINDS; kind++)
        motion->traps[kind] = g_array_new(FALSE, FALSE, sizeof(struct span));
    arrive(motion, beginning(motion));
}

void motion_clear(struct motion *motion)
{
    for (unsigned kind = 0; kind < TRAP_KINDS; kind++)
        g_array_unref(motion->traps[kind]);
}

void motion_add_trap(struct motion *motion, enum trap_kind kind, struct span span)
{
    g_array_append_val(motion->traps[kind], span);
}

void motion_remove_trap(struct motion *motion, enum trap_kind kind, struct span span)
{
    GArray *traps = motion->traps[kind];
    for (guint i = 0; i < traps->len; i++) {
        if (memcmp(&g_array_index(traps, struct span, i), &span, sizeof span) == 0) {
            g_array_remove_index_fast(traps, i);
            return;
        }
    }
}

void motion_jump(struct motion *motion, uint64_t position)
{
    struct executed next;
    if (position < motion->state->history->view->summary->instructions &&
        image_instruction(motion, position, false, &next))
        arrive(motion, (struct stop){.when = moment_before(next.position), .thread = next.thread});
    else
        arrive(motion, ending(motion));
}

/* ---- One resumption ---- */

struct journey {
    struct motion *motion;
    struct history *history;
    const struct resume *resume;
    struct search search; /* its far bound closes in as stops are found */
    uint64_t left;        /* the instruction that the thread was shown at, which is no new hit */
    struct stop stop;     /* the nearest so far; without a thread if there is none */
};

/* `cause` is the moment of what stops the journey; nothing beyond it matters any more. */
static void offer(struct journey *journey, moment cause, struct stop stop)
{
    journey->stop = stop;
    if (journey->search.backward)
        journey->search.after = cause - 1;
    else
        journey->search.until = cause;
}

static bool causes_stops(const struct journey *journey, const ff_thread *thread)
{
    return journey->resume->alone ? thread == journey->resume->thread
                                  : thread->image == image_of(journey->motion);
}

static void offer_step_forward(struct journey *journey, const struct whereabouts *where)
{
    const ff_thread *thread = journey->resume->thread;
    struct executed next;
    moment end = MOMENT_NEVER;
    if (where->kind == THREAD_SIGNALED) {
        if (history_instruction(journey->history, NULL, thread, where->instruction, false, &next))
            end = moment_before(next.position);
    } else if (where->kind == THREAD_BEFORE || where->kind == THREAD_WAITING) {
        end = moment_after(where->instruction);
        const struct wait *wait = timeline_wait(&journey->history->timeline, thread, end);
        end = wait ? wait->end : end;
        if (!wait && !history_instruction(journey->history, NULL, thread, where->instruction + 1,
                                          false, &next))
            end = MOMENT_NEVER;
    }
    if (end != MOMENT_NEVER)
        offer(journey, end, (struct stop){.reason = STOP_STEP, .when = end, .thread = thread});
}

static void offer_step_backward(struct journey *journey, const struct whereabouts *where)
{
    const ff_thread *thread = journey->resume->thread;
    uint64_t from = moment_position(journey->motion->stop.when);
    struct executed last;
    if (!history_instruction(journey->history, NULL, thread,
                             where->kind == THREAD_WAITING ? where->instruction : from, true,
                             &last))
        return;
    moment end = moment_before(last.position);
    offer(journey, end, (struct stop){.reason = STOP_STEP, .when = end, .thread = thread});
}

static void offer_signal(struct journey *journey)
{
    const GArray *signals = journey->history->timeline.signals;
    guint end = count_until(signals, journey->search.until);
    for (guint i = count_until(signals, journey->search.after); i < end; i++) {
        const struct signal_mark *signal = &g_array_index(signals, struct signal_mark, i);
        if (!causes_stops(journey, signal->thread))
            continue;
        offer(journey, signal->when,
              (struct stop){STOP_SIGNAL, signal->when, signal->thread, .signal = signal->number});
        return;
    }
}

static void offer_breakpoint(struct journey *journey, const struct stretch *stretch)
{
    struct search search = journey->search;
    for (struct executed hit; search_instructions(journey->history, &search, stretch, &hit);) {
        moment when = moment_before(hit.position);
        if (hit.position != journey->left && causes_stops(journey, hit.thread)) {
            struct span start = {hit.instruction.address, hit.instruction.address + 1};
            bool soft = any_span_overlaps(journey->motion->traps[TRAP_BREAK], start);
            offer(journey, when,
                  (struct stop){STOP_TRAP, when, hit.thread,
                                soft ? TRAP_BREAK : TRAP_HARDWARE_BREAK, 0, 0});
            return;
        }
        search_pass(&search, when);
    }
}

static bool find_watchpoint(const struct motion *motion, const struct fact *fact, struct stop *stop)
{
    const enum trap_kind kinds[] = {fact_use(fact) == USE_READ ? TRAP_READ : TRAP_WRITE,
                                    TRAP_ACCESS};
    /* A snapshot is no access. GDB passes over it unless it shows a change. */
    for (size_t k = 0; k < (fact->kind == FACT_SNAPSHOT ? 1 : G_N_ELEMENTS(kinds)); k++) {
        const GArray *traps = motion->traps[kinds[k]];
        for (guint i = 0; i < traps->len; i++) {
            struct span watched = g_array_index(traps, struct span, i);
            stop->trap = kinds[k];
            stop->address = MAX(watched.start, fact->address);
            if (spans_overlap(watched, fact_span(fact)))
                return true;
        }
    }
    return false;
}

/* What the kernel writes shows when the system call returns. */
static moment when_seen(const struct journey *journey, const struct fact *fact,
                        const ff_thread *thread)
{
    if (journey->search.backward)
        return fact->when - 1;
    const struct wait *wait = timeline_wait(&journey->history->timeline, thread, fact->when);
    bool returns_at_once = wait && moment_position(wait->end) == moment_position(fact->when);
    return returns_at_once ? wait->end : fact->when;
}

static void offer_watchpoint(struct journey *journey, const struct stretch *stretch)
{
    struct search search = journey->search;
    for (const struct fact *fact; (fact = search_facts(journey->history, &search, stretch));) {
        const ff_thread *thread = ff_trace_thread(journey->history->view->trace, fact->thread);
        struct stop stop = {
            .reason = STOP_TRAP, .when = when_seen(journey, fact, thread), .thread = thread};
        if (causes_stops(journey, thread) && find_watchpoint(journey->motion, fact, &stop)) {
            offer(journey, fact->when, stop);
            return;
        }
        search_pass(&search, fact->when);
    }
}

static GArray *either(const struct motion *motion, enum trap_kind one, enum trap_kind other)
{
    const GArray *more = motion->traps[other];
    return g_array_append_vals(g_array_copy(motion->traps[one]), more->data, more->len);
}

static void offer_traps(struct journey *journey)
{
    const struct motion *motion = journey->motion;
    g_autoptr(GArray) reads = either(motion, TRAP_READ, TRAP_ACCESS);
    g_autoptr(GArray) writes = either(motion, TRAP_WRITE, TRAP_ACCESS);
    g_autoptr(GArray) breaks = either(motion, TRAP_BREAK, TRAP_HARDWARE_BREAK);
    /* A step that ends at a breakpoint is a step; GDB sees the breakpoint by itself. */
    bool may_break = breaks->len && !(journey->resume->step && journey->resume->alone);
    bool may_watch = reads->len || writes->len;
    journey->search.query = (struct query){
        .space = motion->state->space,
        .spans = {[USE_READ] = reads, [USE_WRITE] = writes, [USE_RUN] = may_break ? breaks : NULL},
        .thread = journey->resume->alone ? journey->resume->thread : NULL,
    };
    struct search *search = &journey->search;
    for (const struct stretch *stretch;
         (may_break || may_watch) && (stretch = history_next(journey->history, search));) {
        if (may_break)
            offer_breakpoint(journey, stretch);
        if (may_watch)
            offer_watchpoint(journey, stretch);
    }
}

/* A thread that runs alone can only go as far as its own first or last instruction. */
static struct stop edge(struct journey *journey)
{
    const struct resume *resume = journey->resume;
    struct stop stop = resume->backward ? beginning(journey->motion) : ending(journey->motion);
    struct executed far;
    if (!resume->alone || stop.thread == resume->thread)
        return stop;
    uint64_t from = resume->backward ? 0 : journey->history->view->summary->instructions;
    stop.thread = resume->thread;
    if (history_instruction(journey->history, NULL, stop.thread, from, !resume->backward, &far))
        stop.when = resume->backward ? moment_before(far.position) : moment_after(far.position);
    return stop;
}

void motion_resume(struct motion *motion, const struct resume *resume)
{
    struct history *history = motion->state->history;
    moment now = motion->stop.when;
    struct journey journey = {
        .motion = motion,
        .history = history,
        .resume = resume,
        .search = {.after = resume->backward ? 0 : now,
                   .until = resume->backward ? now : MOMENT_NEVER,
                   .backward = resume->backward},
        .left = UINT64_MAX,
    };
    struct whereabouts where = state_whereabouts(motion->state, resume->thread);
    if (where.kind == THREAD_BEFORE || where.kind == THREAD_WAITING)
        journey.left = where.instruction;
    if (resume->step && resume->backward)
        offer_step_backward(&journey, &where);
    else if (resume->step)
        offer_step_forward(&journey, &where);
    if (!resume->backward)
        offer_signal(&journey);
    offer_traps(&journey);
    if (!journey.stop.thread)
        journey.stop = edge(&journey);
    if (history_is_sound(history))
        arrive(motion, journey.stop);
}
