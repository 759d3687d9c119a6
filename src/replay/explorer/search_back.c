/* search_back.c: find the last hit before the present point.
 *
 * Each span between two checkpoints is replayed by a *scout*, a copy of the first of them. Scouts
 * start newest first, as many at a time as there are cores. */
#include "replay/explorer/explorer.h"
#include "replay/explorer/exploring.h"

#define MOST_SCOUTS 8
#define MOST_HITS 500 /* each is slow; past these, halving the rest of the span is quicker */

struct scout {
    struct runner runner;
    struct point from, to;
    bool has_traps, is_done;
    bool gave_up; /* with `hit` as the latest so far */
    struct feed_hit hit;
};

struct hunt {
    struct explorer *explorer;
    const struct trap_search *search;
    struct point limit, end; /* what lies between has no scout yet */
    GQueue scouts;           /* newest span first */
    unsigned busy;
};

static bool can_skip(const struct hunt *hunt, struct point from, struct point to)
{
    const struct trap_search *search = hunt->search;
    for (const struct feed_trap *trap = search->traps; trap < search->traps + search->trap_count;
         trap++)
        if ((trap->kind != HIT_WRITE && trap->kind != HIT_STORE) ||
            !written_pages_rule_out(&hunt->explorer->written, trap, from, to))
            return false;
    return true;
}

static void send_out_scout(struct hunt *hunt)
{
    const struct checkpoints *checkpoints = &hunt->explorer->checkpoints;
    struct point to = hunt->end;
    guint index = checkpoints_find(checkpoints, to);
    index -= index > 0 && !point_is_before(checkpoint_at(checkpoints, index)->point, to);
    struct point from = checkpoint_at(checkpoints, index)->point;
    from = hunt->end = point_is_before(from, hunt->limit) ? hunt->limit : from;
    if (can_skip(hunt, from, to))
        return;
    struct scout scout = {explorer_fork_checkpoint(hunt->explorer, index), from, .to = to};
    if (!scout.runner.replayer)
        return;
    g_queue_push_tail(&hunt->scouts, g_memdup2(&scout, sizeof scout));
    hunt->busy++;
}

static void call_in(struct hunt *hunt, struct scout *scout)
{
    if (scout->is_done)
        return;
    scout->is_done = true;
    scout->runner.replayer->lane->answers.must_halt = true;
    replayer_release(hunt->explorer->replayers, scout->runner.replayer);
    hunt->busy--;
}

static uint64_t work_between(const struct explorer *explorer, struct point from, struct point to)
{
    return script_work(&explorer->script, to) - script_work(&explorer->script, from);
}

static struct point goal_of(const struct scout *scout)
{
    return scout->has_traps ? scout->to : scout->from;
}

static void tend(struct hunt *hunt, struct scout *scout)
{
    struct explorer *explorer = hunt->explorer;
    while (!scout->is_done && runner_feed(explorer, &scout->runner, goal_of(scout))) {
        if (scout->has_traps) {
            scout->hit = runner_hit(explorer, &scout->runner, scout->from, scout->to);
            scout->gave_up = runner_has_halted(&scout->runner);
            call_in(hunt, scout);
            return;
        }
        bool is_long = work_between(explorer, scout->from, scout->to) > CLOSE_ENOUGH;
        runner_set_traps(explorer, scout->runner.replayer, hunt->search, is_long ? MOST_HITS : 0);
        scout->has_traps = true;
    }
}

/* Returns the newest scout that has a hit, or one with HIT_NONE. An interruption is a HIT_HALT at
 * the point back to which all has been searched. */
static struct scout find_newest(struct hunt *hunt)
{
    const struct trap_search *search = hunt->search;
    unsigned cores = MIN(g_get_num_processors(), MOST_SCOUTS);
    while (!explorer_has_failed(hunt->explorer)) {
        if (hunt->busy < cores && point_is_before(hunt->limit, hunt->end)) {
            send_out_scout(hunt);
            continue;
        }
        bool has_hit = false;
        for (GList *link = hunt->scouts.head; link; link = link->next) {
            tend(hunt, link->data);
            has_hit |= ((struct scout *)link->data)->hit.kind != HIT_NONE;
        }
        if (has_hit)
            hunt->end = hunt->limit;
        struct scout *newest = g_queue_peek_head(&hunt->scouts);
        if (!newest || newest->hit.kind != HIT_NONE)
            return newest ? *newest : (struct scout){0};
        if (newest->is_done)
            g_free(g_queue_pop_head(&hunt->scouts));
        else if (search->interrupted && search->interrupted(search->context))
            return (struct scout){.hit = {HIT_HALT, 0, newest->to.step, newest->to.position}};
        else
            runner_wait(hunt->explorer, &newest->runner, goal_of(newest));
    }
    return (struct scout){0};
}

struct feed_hit explorer_search_back(struct explorer *explorer, struct point limit,
                                     const struct trap_search *search)
{
    struct feed_hit hit = {HIT_NONE};
    explorer_drop_copy(explorer);
    for (struct point end = explorer->runner.point; search->trap_count;) {
        struct hunt hunt = {explorer, search, limit, end, G_QUEUE_INIT, 0};
        struct scout found = find_newest(&hunt);
        for (struct scout *scout; (scout = g_queue_pop_head(&hunt.scouts)); g_free(scout))
            call_in(&hunt, scout);
        hit = found.hit.kind == HIT_NONE ? hit : found.hit;
        if (!found.gave_up || found.hit.kind == HIT_NONE)
            break;
        limit = (struct point){hit.step, hit.position};
        end = found.to;
        uint64_t middle =
            script_work(&explorer->script, limit) + work_between(explorer, limit, end) / 2;
        explorer_seek_plainly(explorer, script_point_at(&explorer->script, middle));
        explorer_add_checkpoint(explorer);
    }
    return hit;
}
