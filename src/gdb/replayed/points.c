/* points.c: translate between the points of a script and the moments and positions of a trace. */
#include "gdb/replayed/replayed.h"

static bool is_before_instruction(const struct script *script, struct point point)
{
    return point.position < script->steps[point.step].event.position;
}

moment point_moment(const struct replayed *target, struct point point)
{
    if (is_before_instruction(target->script, point))
        return moment_before(point.position);
    uint64_t events = MIN(target->script->steps[point.step].events, target->moments->len);
    return MAX(point.position << MOMENT_BITS,
               events ? g_array_index(target->moments, moment, events - 1) : 0);
}

/* The first step that has reached both, or else the last. */
static uint64_t first_step(const struct script *script, uint64_t position, uint64_t events)
{
    uint64_t low = 0, high = script->count;
    while (low < high) {
        uint64_t middle = (low + high) / 2;
        const struct script_step *step = &script->steps[middle];
        if (step->event.position >= position && step->events >= events)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

struct point point_of_position(const struct replayed *target, uint64_t position)
{
    uint64_t step = first_step(target->script, position, 0);
    return (struct point){step, CLAMP(position, script_start_of(target->script, step).position,
                                      script_event_of(target->script, step).position)};
}

struct point point_of_moment(const struct replayed *target, moment when)
{
    if (when == moment_position(when) << MOMENT_BITS)
        return point_of_position(target, moment_position(when));
    uint64_t next = first_step(target->script, 0, count_until(target->moments, when));
    return script_event_of(target->script, MAX(next, 1) - 1);
}

bool point_find_instruction(const struct replayed *target, const ff_thread *thread, bool backward,
                            struct point *point)
{
    const struct script *script = target->script;
    for (struct point at = *point;;) {
        const ff_thread *runner = script->steps[at.step].thread;
        if ((thread ? runner == thread : runner->image == target->base.image) &&
            (backward ? at.position > script_start_of(script, at.step).position
                      : is_before_instruction(script, at))) {
            *point = (struct point){at.step, at.position - backward};
            return true;
        }
        if (at.step == (backward ? 0 : script->count))
            return false;
        at = backward ? script_event_of(script, at.step - 1) : script_start_of(script, at.step + 1);
    }
}

struct point point_settle(const struct replayed *target, const ff_thread *thread,
                          struct point point)
{
    const struct script *script = target->script;
    for (; point.step < script->count; point = script_start_of(script, point.step + 1)) {
        uint32_t type = script->steps[point.step].event.type;
        if (script->steps[point.step].thread != thread || is_before_instruction(script, point) ||
            type == FF_EVENT_SYSCALL || type == FF_EVENT_SIGNAL || type == FF_EVENT_THREAD_END)
            break;
    }
    return point;
}
