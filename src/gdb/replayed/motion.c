/* motion.c: run a replay to the nearest breakpoint, watchpoint, event or end of a step.
 *
 * The script says where all but the traps are. The replay then looks for those on the way there. */
#include "gdb/replayed/replayed.h"

#include <sys/syscall.h>

struct destination {
    struct point point;
    struct stop stop;
};

static struct destination place(const struct replayed *target, struct point point, int reason,
                                const ff_thread *thread)
{
    return (struct destination){
        point,
        {.reason = reason,
         .when = point_moment(target, point),
         .thread = thread ? thread : target->script->steps[point.step].thread}};
}

static struct destination at_event(const struct replayed *target, struct stop stop)
{
    struct point point = point_of_moment(target, stop.when);
    if (stop.reason == STOP_SYSCALL_RETURN)
        point = point_settle(target, stop.thread, point);
    return (struct destination){point, stop};
}

static struct destination stay(const struct replayed *target, int reason)
{
    struct destination here = {explorer_point(target->explorer), target->base.stop};
    here.stop.reason = reason;
    return here;
}

/* A thread of NULL is the whole image. */
static struct destination beginning(const struct replayed *target, const ff_thread *thread)
{
    struct point first = script_start_of(target->script, 0);
    return point_find_instruction(target, thread, false, &first)
               ? place(target, first, STOP_BEGINNING, NULL)
               : stay(target, STOP_BEGINNING);
}

/* After the last instruction, or at a signal that follows it. */
static struct destination ending(const struct replayed *target, const ff_thread *thread)
{
    struct point last = script_event_of(target->script, target->script->count);
    if (!point_find_instruction(target, thread, true, &last))
        return stay(target, STOP_END);
    last.position++;
    struct destination end = place(target, last, STOP_END, NULL);
    const struct traps none = {0};
    const struct resume onwards = {.thread = thread, .alone = thread, .traps = &none};
    for (struct stop signal;
         target_next_event(&target->base, &onwards, end.stop.when, MOMENT_NEVER, &signal);)
        end = at_event(target, (struct stop){STOP_END, signal.when, .thread = signal.thread});
    return end;
}

static void arrive(struct replayed *target, struct destination destination)
{
    explorer_seek(target->explorer, destination.point);
    target->base.stop = destination.stop;
}

void replayed_jump(struct target *base, uint64_t position)
{
    struct replayed *target = (struct replayed *)base;
    struct point point = point_of_position(target, position);
    call_forget(target);
    arrive(target, point_find_instruction(target, NULL, false, &point)
                       ? place(target, point, STOP_STEP, NULL)
                       : ending(target, NULL));
}

/* Whether the kernel has the thread, so that it is not shown at its next instruction. */
static bool is_in_kernel(const struct replayed *target, const ff_thread *thread)
{
    const struct stop *stop = &target->base.stop;
    return lives_wait(&target->lives, thread, stop->when) ||
           (stop->reason == STOP_SIGNAL && stop->thread == thread);
}

static bool find_end_of_step(const struct replayed *target, const struct resume *resume,
                             struct point *point)
{
    const ff_thread *thread = resume->thread;
    if (!point_find_instruction(target, thread, resume->backward, point))
        return false;
    if (resume->backward) /* one that waits is shown at its system call already */
        return !lives_wait(&target->lives, thread, target->base.stop.when) ||
               point_find_instruction(target, thread, true, point);
    if (is_in_kernel(target, thread))
        return true;
    point->position++;
    *point = point_settle(target, thread, *point);
    return (target->script->steps[point->step].thread != thread &&
            !lives_wait(&target->lives, thread, point_moment(target, *point))) ||
           point_find_instruction(target, thread, false, point);
}

/* Where it stops if no trap is hit. */
static struct destination plan(const struct replayed *target, const struct resume *resume)
{
    struct point here = explorer_point(target->explorer), point = here;
    const ff_thread *only = resume->alone ? resume->thread : NULL;
    struct destination far = resume->step && find_end_of_step(target, resume, &point)
                                 ? place(target, point, STOP_STEP, resume->thread)
                             : resume->backward ? beginning(target, only)
                                                : ending(target, only);
    if (resume->backward ? point_is_before(here, far.point) : point_is_before(far.point, here))
        return stay(target, far.stop.reason);
    moment now = target->base.stop.when;
    struct stop event;
    return target_next_event(&target->base, resume, MIN(now, far.stop.when),
                             MAX(now, far.stop.when), &event)
               ? at_event(target, event)
               : far;
}

static GArray *list_traps(const struct resume *resume)
{
    static const uint64_t kinds[TRAP_KINDS] = {HIT_BREAK, HIT_BREAK, HIT_WRITE, HIT_READ,
                                               HIT_ACCESS};
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct feed_trap));
    /* A step that ends at a breakpoint is a step; GDB sees the breakpoint by itself. */
    for (unsigned kind = resume->step && resume->alone ? TRAP_WRITE : 0; kind < TRAP_KINDS; kind++)
        for (guint i = 0; i < resume->traps->spans[kind]->len; i++) {
            struct span span = g_array_index(resume->traps->spans[kind], struct span, i);
            g_array_append_vals(list, &(struct feed_trap){kinds[kind], span.start, span.end}, 1);
        }
    return list;
}

/* As on a live target, a watchpoint stops after the access going forwards, and before it going
 * backwards. */
static struct destination at_hit(const struct replayed *target, const struct resume *resume,
                                 struct feed_hit hit)
{
    const struct script *script = target->script;
    const ff_thread *thread = ff_trace_thread(target->base.view->trace, hit.thread);
    struct point point = {hit.step, hit.position};
    if (hit.kind != HIT_BREAK && !resume->backward)
        point = point_settle(target, thread, point);
    else if (hit.kind != HIT_BREAK && hit.position > script_start_of(script, hit.step).position)
        point.position--;
    else if (hit.kind != HIT_BREAK)
        point = script_event_of(script, MAX(hit.step, 1) - 1);
    struct destination found = place(target, point, STOP_TRAP,
                                     thread->image == target->base.image ? thread : resume->thread);
    bool is_soft = any_span_overlaps(resume->traps->spans[TRAP_BREAK], span_at(hit.address, 1));
    found.stop.trap = hit.kind == HIT_BREAK   ? (is_soft ? TRAP_BREAK : TRAP_HARDWARE_BREAK)
                      : hit.kind == HIT_WRITE ? TRAP_WRITE
                      : hit.kind == HIT_READ  ? TRAP_READ
                                              : TRAP_ACCESS;
    found.stop.address = hit.address;
    return found;
}

/* The pieces of a library, as it is loaded, are no writes. */
static bool is_loading(const struct replayed *target, struct feed_hit hit)
{
    const struct script *script = target->script;
    if (hit.kind == HIT_BREAK || !hit.step ||
        hit.position != script_start_of(script, hit.step).position)
        return false;
    const struct wait *wait =
        lives_wait(&target->lives, script->steps[hit.step - 1].thread,
                   point_moment(target, script_event_of(script, hit.step - 1)));
    return wait && wait->number == SYS_mmap && target_module_at(&target->base, hit.address);
}

static struct feed_hit find_hit(struct replayed *target, const struct resume *resume,
                                struct point limit)
{
    g_autoptr(GArray) traps = list_traps(resume);
    struct trap_search search = {.traps = (const struct feed_trap *)traps->data,
                                 .trap_count = traps->len,
                                 .only = resume->alone ? resume->thread : NULL,
                                 .interrupted = resume->interrupted,
                                 .context = resume->context};
    /* The instruction that the thread is shown at is no new hit. */
    struct point here = explorer_point(target->explorer);
    if (!resume->backward && target->script->steps[here.step].thread == resume->thread &&
        !is_in_kernel(target, resume->thread))
        search.first_break = here.position + 1;
    for (;;) {
        struct feed_hit hit = resume->backward
                                  ? explorer_search_back(target->explorer, limit, &search)
                                  : explorer_run(target->explorer, limit, &search);
        if (hit.kind == HIT_NONE || hit.kind == HIT_HALT || !is_loading(target, hit))
            return hit;
        if (resume->backward)
            explorer_seek(target->explorer, at_hit(target, resume, hit).point);
    }
}

/* Where an interruption found it, or the nearest place that is the image's. */
static struct destination at_halt(const struct replayed *target, struct feed_hit hit)
{
    struct point point = {hit.step, hit.position};
    return point_find_instruction(target, NULL, false, &point)
               ? place(target, point, STOP_STEP, NULL)
               : ending(target, NULL);
}

bool replayed_resume(struct target *base, const struct resume *resume)
{
    struct replayed *target = (struct replayed *)base;
    if (target->call.has_left && !resume->backward)
        return call_resume(target, resume);
    call_forget(target);
    struct destination far = plan(target, resume);
    struct feed_hit hit = find_hit(target, resume, far.point);
    arrive(target, hit.kind == HIT_NONE   ? far
                   : hit.kind == HIT_HALT ? at_halt(target, hit)
                                          : at_hit(target, resume, hit));
    return hit.kind != HIT_HALT;
}
