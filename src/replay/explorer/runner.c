/* runner.c: take one replayer along the script. */
#include "replay/explorer/exploring.h"

/* The replayer's own memory lies between the program's ranges, and must not be closed. */
static void add_watch(const struct explorer *explorer, GArray *traps, struct feed_trap watch)
{
    for (guint i = 0; i < explorer->ranges->len && traps->len < FEED_MOST_TRAPS; i++) {
        struct range range = g_array_index(explorer->ranges, struct range, i);
        struct feed_trap part = {watch.kind, MAX(watch.start, range.start),
                                 MIN(watch.end, range.end)};
        if (part.start < part.end)
            g_array_append_val(traps, part);
    }
}

void runner_set_traps(struct explorer *explorer, struct replayer *replayer,
                      const struct trap_search *search, uint64_t last_hit)
{
    search = search ? search : &(const struct trap_search){0};
    g_autoptr(GArray) traps = g_array_new(FALSE, FALSE, sizeof(struct feed_trap));
    for (const struct feed_trap *trap = search->traps; trap != search->traps + search->trap_count;
         trap++)
        if (trap->kind != HIT_BREAK)
            add_watch(explorer, traps, *trap);
        else if (traps->len < FEED_MOST_TRAPS)
            g_array_append_vals(traps, trap, 1);
    struct feed_event event = {.type = FEED_TRAPS,
                               .data_size = traps->len * sizeof(struct feed_trap)};
    event.fields[TRAPS_LAST_HIT] = last_hit;
    event.fields[TRAPS_IMAGE] = explorer->image->index;
    event.fields[TRAPS_THREAD] = search->only ? search->only->index + 1ULL : 0;
    event.fields[TRAPS_FIRST_BREAK] = search->first_break;
    replayer->lane->answers.must_halt = false;
    replayer_send(explorer->replayers, replayer, &event, traps->data);
    replayer_catch_up(explorer->replayers, replayer);
}

bool runner_has_halted(const struct runner *runner)
{
    return __atomic_load_n(&runner->replayer->lane->answers.has_halted, __ATOMIC_ACQUIRE);
}

static bool has_more_to_send(const struct runner *runner, struct point to)
{
    return point_is_before(runner->point, to) && !runner_has_halted(runner);
}

bool runner_feed(struct explorer *explorer, struct runner *runner, struct point to)
{
    const struct script *script = &explorer->script;
    while (has_more_to_send(runner, to) && !explorer_has_failed(explorer) &&
           replayer_unread(runner->replayer) <= FEED_RING_SIZE - 2 * FEED_MAX_DATA) {
        struct point at = runner->point;
        const struct script_step *step = &script->steps[at.step];
        struct feed_event event = step->event;
        if (at.step == to.step) {
            event.type = FEED_RUN;
            event.data_size = 0;
            event.position = to.position;
        }
        event.gap = event.position - at.position;
        replayer_send(explorer->replayers, runner->replayer, &event, script->data + step->data);
        runner->point = at.step == to.step ? to : script_start_of(script, at.step + 1);
    }
    explorer->replayers->sent = runner->point.position;
    return explorer_has_failed(explorer) || runner->replayer->has_exited ||
           (!has_more_to_send(runner, to) && !replayer_unread(runner->replayer));
}

void runner_wait(struct explorer *explorer, const struct runner *runner, struct point to)
{
    replayer_wait_briefly(explorer->replayers, runner->replayer,
                          has_more_to_send(runner, to) ? FEED_RING_SIZE / 2 : 0);
}

void runner_go(struct explorer *explorer, struct runner *runner, struct point to)
{
    while (!runner_feed(explorer, runner, to))
        runner_wait(explorer, runner, to);
}

/* The replayer may have been taken over, so what it says must at least lie in the script. */
struct feed_hit runner_hit(struct explorer *explorer, const struct runner *runner,
                           struct point from, struct point to)
{
    struct feed_hit hit = runner->replayer->lane->answers.hit;
    struct point at = {hit.step, hit.position};
    const struct script *script = &explorer->script;
    if (hit.kind == HIT_NONE && !runner_has_halted(runner) && !runner->replayer->has_exited)
        return hit;
    /* After an event, it is at the start of the next step, whose position it cannot know. */
    if (hit.step <= to.step && hit.position < script_start_of(script, hit.step).position)
        hit.position = at.position = script_start_of(script, hit.step).position;
    if (hit.kind != HIT_NONE && hit.kind <= HIT_HALT && !point_is_before(at, from) &&
        !point_is_before(to, at) && hit.position <= script_event_of(script, hit.step).position &&
        ff_trace_thread(explorer->replayers->trace, hit.thread))
        return hit;
    replayers_fail(explorer->replayers, FF_ERR_CORRUPT, "%s: its replay gives a senseless answer",
                   explorer->replayers->name);
    return (struct feed_hit){HIT_NONE};
}
