/* motion.c: find the nearest breakpoint, watchpoint, signal or end of a step.
 *
 * As on a live target, a watchpoint stops after the access going forwards, and before it going
 * backwards. */
#include "gdb/stored/stored.h"

static void arrive(struct stored *target, struct stop stop)
{
    target->base.stop = stop;
    state_move(target->state, stop.thread, stop.when);
}

/* The image's first instruction from `position` on, or its last before it. */
static bool image_instruction(struct stored *target, uint64_t position, bool backward,
                              struct executed *found)
{
    struct history *history = target->history;
    const ff_thread *thread;
    bool any = false;
    for (uint32_t i = 0; (thread = ff_trace_thread(history->view->trace, i)); i++) {
        const struct life *life = &history->lives.threads[i];
        bool may_be_nearer = !any || (backward ? life->end > moment_after(found->position)
                                               : life->start < moment_before(found->position));
        struct executed offered;
        if (thread->image != target->base.image || !thread->instructions || !may_be_nearer ||
            !history_instruction(history, NULL, thread, position, backward, &offered))
            continue;
        if (!any || (offered.position > found->position) == backward)
            *found = offered;
        any = true;
    }
    return any;
}

static struct stop beginning(struct stored *target)
{
    struct executed first;
    if (!image_instruction(target, 0, false, &first))
        return target->base.stop;
    return (struct stop){
        .reason = STOP_BEGINNING, .when = moment_before(first.position), .thread = first.thread};
}

/* After the last instruction, or at a signal that follows it. */
static struct stop ending(struct stored *target)
{
    const struct history *history = target->history;
    struct executed last;
    if (!image_instruction(target, history->view->summary->instructions, true, &last))
        return target->base.stop;
    struct stop end = {
        .reason = STOP_END, .when = moment_after(last.position), .thread = last.thread};
    const GArray *signals = history->lives.signals;
    for (guint i = count_until(signals, end.when); i < signals->len; i++) {
        const struct signal_mark *signal = &g_array_index(signals, struct signal_mark, i);
        if (signal->thread->image == target->base.image) {
            end.when = signal->when;
            end.thread = signal->thread;
        }
    }
    return end;
}

void stored_jump(struct target *base, uint64_t position)
{
    struct stored *target = (struct stored *)base;
    struct executed next;
    if (position < target->history->view->summary->instructions &&
        image_instruction(target, position, false, &next))
        arrive(target, (struct stop){.when = moment_before(next.position), .thread = next.thread});
    else
        arrive(target, ending(target));
}

/* ---- One resumption ---- */

struct journey {
    struct stored *target;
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
        const struct wait *wait = lives_wait(&journey->history->lives, thread, end);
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
    uint64_t from = moment_position(journey->target->base.stop.when);
    struct executed last;
    if (!history_instruction(journey->history, NULL, thread,
                             where->kind == THREAD_WAITING ? where->instruction : from, true,
                             &last))
        return;
    moment end = moment_before(last.position);
    offer(journey, end, (struct stop){.reason = STOP_STEP, .when = end, .thread = thread});
}

static void offer_breakpoint(struct journey *journey, const struct stretch *stretch)
{
    struct search search = journey->search;
    for (struct executed hit; search_instructions(journey->history, &search, stretch, &hit);) {
        moment when = moment_before(hit.position);
        if (hit.position != journey->left &&
            causes_stops(&journey->target->base, journey->resume, hit.thread)) {
            struct span start = span_at(hit.address, 1);
            bool soft = any_span_overlaps(journey->resume->traps->spans[TRAP_BREAK], start);
            offer(journey, when,
                  (struct stop){STOP_TRAP, when, hit.thread,
                                soft ? TRAP_BREAK : TRAP_HARDWARE_BREAK, 0, 0});
            return;
        }
        search_pass(&search, when);
    }
}

static bool is_watched(const struct journey *journey, enum trap_kind kind, struct span span,
                       struct stop *stop)
{
    const GArray *watched = journey->resume->traps->spans[kind];
    for (guint i = 0; i < watched->len; i++) {
        stop->trap = kind;
        stop->address = MAX(g_array_index(watched, struct span, i).start, span.start);
        if (spans_overlap(g_array_index(watched, struct span, i), span))
            return true;
    }
    return false;
}

/* What the kernel writes shows when the system call returns. */
static struct stop stop_to_see(const struct journey *journey, const ff_thread *thread, moment when)
{
    const struct wait *wait = lives_wait(&journey->history->lives, thread, when);
    bool returns_at_once = wait && moment_position(wait->end) == moment_position(when);
    return (struct stop){
        .reason = STOP_TRAP,
        .when = journey->search.backward ? when - 1
                : returns_at_once        ? wait->end
                                         : when,
        .thread = thread,
    };
}

static void offer_watchpoint(struct journey *journey, const struct stretch *stretch)
{
    struct search search = journey->search;
    for (const struct fact *fact; (fact = search_facts(journey->history, &search, stretch));) {
        const ff_thread *thread = history_thread(journey->history, fact->thread);
        struct stop stop = stop_to_see(journey, thread, fact->when);
        enum trap_kind kind = fact_use(fact) == USE_READ ? TRAP_READ : TRAP_WRITE;
        /* What may be no access stops only a watchpoint for which GDB checks that the value has
         * changed. */
        if (causes_stops(&journey->target->base, journey->resume, thread) &&
            (is_watched(journey, kind, fact_span(fact), &stop) ||
             (fact->kind < FACT_PERHAPS &&
              is_watched(journey, TRAP_ACCESS, fact_span(fact), &stop)))) {
            offer(journey, fact->when, stop);
            return;
        }
        search_pass(&search, fact->when);
    }
}

/* New pages change nothing where there were none, nor do the pieces of a library as it is loaded.
 */
static bool alters_bytes(const struct journey *journey, const struct map_change *change,
                         uint64_t address)
{
    struct spot before = {image_space(journey->target->base.image), change->at.when - 1,
                          span_at(address, 1)};
    struct origin origin = spot_origin(journey->history->spaces, &before);
    moment loaded = moment_before(moment_position(change->at.when));
    return change->kind != CHANGE_MAPPED ||
           (origin_is_mapped(origin) &&
            !modules_find(journey->target->base.modules, loaded, address));
}

/* Pages that are unmapped, moved or discarded, and calls that may have written unseen. */
static void offer_upset(struct journey *journey, const GArray *incidents, bool are_changes)
{
    struct search search = journey->search;
    for (const struct incident *incident;
         (incident = incident_overlapping(incidents, search.after, search.until, SPAN_OF_ALL,
                                          search.backward));
         search_pass(&search, incident->when)) {
        const ff_thread *thread = incident->thread->image == journey->target->base.image
                                      ? incident->thread
                                      : journey->resume->thread;
        struct stop stop = stop_to_see(journey, thread, incident->when);
        if (causes_stops(&journey->target->base, journey->resume, thread) &&
            is_watched(journey, TRAP_WRITE, incident->span, &stop) &&
            (are_changes ? alters_bytes(journey, (const struct map_change *)incident, stop.address)
                         : ((const struct doubt *)incident)->cause != DOUBT_GAP)) {
            offer(journey, incident->when, stop);
            return;
        }
    }
}

/* All that needs no instruction to be decoded. */
static void offer_events(struct journey *journey)
{
    const struct traps *traps = journey->resume->traps;
    const struct space *space = space_of(journey->history->spaces, journey->target->base.image);
    struct stop stop;
    if (target_next_event(&journey->target->base, journey->resume, journey->search.after,
                          journey->search.until, &stop))
        offer(journey, stop.when, stop);
    if (traps->spans[TRAP_WRITE]->len) {
        offer_upset(journey, space->changes, true);
        offer_upset(journey, space->doubts, false);
    }
}

static GArray *either(const struct traps *traps, enum trap_kind one, enum trap_kind other)
{
    const GArray *more = traps->spans[other];
    return g_array_append_vals(g_array_copy(traps->spans[one]), more->data, more->len);
}

static void offer_traps(struct journey *journey)
{
    const struct traps *traps = journey->resume->traps;
    g_autoptr(GArray) reads = either(traps, TRAP_READ, TRAP_ACCESS);
    g_autoptr(GArray) writes = either(traps, TRAP_WRITE, TRAP_ACCESS);
    g_autoptr(GArray) breaks = either(traps, TRAP_BREAK, TRAP_HARDWARE_BREAK);
    /* A step that ends at a breakpoint is a step; GDB sees the breakpoint by itself. */
    bool may_break = breaks->len && !(journey->resume->step && journey->resume->alone);
    bool may_watch = reads->len || writes->len;
    journey->search.query = (struct query){
        .space = image_space(journey->target->base.image),
        .spans = {[USE_READ] = reads,
                  [USE_WRITE] = writes->len ? writes : NULL,
                  [USE_RUN] = may_break ? breaks : NULL},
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
    struct stop stop = resume->backward ? beginning(journey->target) : ending(journey->target);
    struct executed far;
    if (!resume->alone || stop.thread == resume->thread)
        return stop;
    uint64_t from = resume->backward ? 0 : journey->history->view->summary->instructions;
    stop.thread = resume->thread;
    if (history_instruction(journey->history, NULL, stop.thread, from, !resume->backward, &far))
        stop.when = resume->backward ? moment_before(far.position) : moment_after(far.position);
    return stop;
}

bool stored_resume(struct target *base, const struct resume *resume)
{
    struct stored *target = (struct stored *)base;
    struct history *history = target->history;
    moment now = target->base.stop.when;
    struct journey journey = {
        .target = target,
        .history = history,
        .resume = resume,
        .search = {.after = resume->backward ? 0 : now,
                   .until = resume->backward ? now : MOMENT_NEVER,
                   .backward = resume->backward},
        .left = UINT64_MAX,
    };
    history->interrupted = resume->interrupted;
    history->context = resume->context;
    struct whereabouts where = state_whereabouts(target->state, resume->thread);
    if (where.kind == THREAD_BEFORE || where.kind == THREAD_WAITING)
        journey.left = where.instruction;
    if (resume->step && resume->backward)
        offer_step_backward(&journey, &where);
    else if (resume->step)
        offer_step_forward(&journey, &where);
    offer_events(&journey);
    offer_traps(&journey);
    if (!journey.stop.thread)
        journey.stop = edge(&journey);
    bool has_run = history_is_sound(history);
    history->interrupted = NULL;
    if (has_run)
        arrive(target, journey.stop);
    return has_run;
}
