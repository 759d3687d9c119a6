/* writer_doubts.c: whether something may have written after the newest write that was found. */
#include "abi/syscalls.h"
#include "model/state/writers.h"

static bool is_open(const struct inquiry *inquiry)
{
    return !inquiry->is_settled && !inquiry->doubt.write.doubt;
}

void doubt_touch(struct inquiry *inquiry, const struct touch *suspect, ff_doubt doubt)
{
    if (!is_open(inquiry))
        return;
    inquiry->doubt = (struct touch){.write = suspect->write};
    inquiry->doubt.write.kind = FF_WRITE_UNKNOWN;
    inquiry->doubt.write.doubt = doubt;
}

static void doubt_nobody(struct inquiry *inquiry, ff_doubt doubt)
{
    doubt_touch(inquiry, &(struct touch){.write.syscall = NO_SYSCALL}, doubt);
}

static void doubt_incident(struct inquiry *inquiry, const struct doubt *doubt)
{
    static const ff_doubt doubts[] = {
        [DOUBT_SYSCALL] = FF_DOUBT_SYSCALL, [DOUBT_THREAD_EXIT] = FF_DOUBT_SYSCALL,
        [DOUBT_ASYNC] = FF_DOUBT_ASYNC,     [DOUBT_PROCESS] = FF_DOUBT_PROCESS,
        [DOUBT_GAP] = FF_DOUBT_GAP,
    };
    struct touch suspect =
        touch_of_incident(inquiry->history, &doubt->at, inquiry->target.spot.span);
    if (doubt->cause == DOUBT_GAP)
        doubt_nobody(inquiry, FF_DOUBT_GAP);
    else
        doubt_touch(inquiry, &suspect, doubts[doubt->cause]);
}

static bool has_unseen_aliases(const struct spaces *spaces, const struct target *target)
{
    if (target->shared.change)
        return !origin_is_confined(spaces, target->shared);
    for (struct spot rest = target->spot; rest.span.start < target->spot.span.end;
         rest.span = (struct span){rest.span.end, target->spot.span.end})
        if (origin_has_aliases(spaces, spot_origin(spaces, &rest)))
            return true;
    return false;
}

/* These regions are entered by each thread on its own, while the others run on unrecorded. */
static bool has_unrecorded_threads(const struct spaces *spaces, const ff_image *space)
{
    const char *region = spaces->view->summary->region;
    return (strstr(region, "--function") || strstr(region, "--module")) &&
           space_of(spaces, space)->threads > 1;
}

void doubt_target(struct inquiry *inquiry)
{
    const struct spaces *spaces = inquiry->history->spaces;
    struct spot spot = inquiry->target.spot;
    if (!is_open(inquiry))
        return;
    const struct doubt *transfer = spot_transfer(spaces, &spot, false);
    if (transfer)
        doubt_incident(inquiry, transfer);
    else if (has_unseen_aliases(spaces, &inquiry->target))
        doubt_nobody(inquiry, FF_DOUBT_PROCESS);
    else if (has_unrecorded_threads(spaces, spot.space))
        doubt_nobody(inquiry, FF_DOUBT_GAP);
}

/* A call that left the bytes as they were is no writer to speak of. */
static bool changed_nothing(struct inquiry *inquiry, const struct doubt *doubt, struct spot spot)
{
    spot.when = doubt->at.when;
    return doubt->cause == DOUBT_SYSCALL &&
           compare_bytes(inquiry->state, spot, doubt->at.when - 1) == BYTES_SAME;
}

static void doubt_spot(struct inquiry *inquiry, struct spot spot, moment after)
{
    const struct spaces *spaces = inquiry->history->spaces;
    const struct target *target = &inquiry->target;
    for (const struct doubt *doubt;
         is_open(inquiry) && (doubt = spot_last_doubt(spaces, &spot, after, false));
         spot.when = doubt->at.when - 1) {
        struct spot then = {spot.space, doubt->at.when, spot.span};
        struct origin origin = spot_origin(spaces, &then);
        bool reaches =
            !target->shared.change ||
            (origin.change && changes_share_object(origin.change, target->shared.change));
        if (reaches && !changed_nothing(inquiry, doubt, spot))
            doubt_incident(inquiry, doubt);
    }
}

void doubt_interval(struct inquiry *inquiry, moment after)
{
    const struct target *target = &inquiry->target;
    doubt_spot(inquiry, target->spot, after);
    const ff_image *image;
    for (uint32_t i = 0;
         target->shared.change && (image = ff_trace_image(inquiry->history->view->trace, i)); i++)
        for (guint s = 0; image == image_space(image) && s < target->spans->len; s++)
            doubt_spot(inquiry,
                       (struct spot){image, target->spot.when,
                                     g_array_index(target->spans, struct span, s)},
                       after);
}

/* ---- Order ---- */

/* At level full, the threads of one process take turns. */
static bool may_run_beside(const struct inquiry *inquiry, const ff_thread *one,
                           const ff_thread *other)
{
    if (image_space(one->image) != image_space(other->image))
        return inquiry->target.shared.change != NULL;
    return one != other && inquiry->history->level != FF_LEVEL_FULL;
}

static bool has_company(const struct inquiry *inquiry)
{
    return inquiry->target.shared.change ||
           (inquiry->history->level != FF_LEVEL_FULL &&
            space_of(inquiry->history->spaces, inquiry->target.spot.space)->threads > 1);
}

/* Looks for a write by a thread that ran beside `thread` during `period`. */
static void doubt_rivals(struct inquiry *inquiry, struct search search, const ff_thread *thread,
                         struct period period)
{
    struct history *history = inquiry->history;
    for (const struct stretch *stretch;
         is_open(inquiry) && (stretch = history_next(history, &search));) {
        guint end = count_until(stretch->facts, search.until);
        for (guint i = count_until(stretch->facts, search.after); i < end; i++) {
            const struct fact *fact = &g_array_index(stretch->facts, struct fact, i);
            if (fact->thread == thread->index || fact_use(fact) != USE_WRITE ||
                fact->kind == FACT_SNAPSHOT ||
                !any_span_overlaps(inquiry->target.spans, fact_span(fact)))
                continue;
            const ff_thread *rival = history_thread(history, fact->thread);
            struct period own = lives_period(&history->lives, rival, fact->when);
            struct span wanted;
            if (own.start < period.end && period.start < own.end &&
                may_run_beside(inquiry, thread, rival) &&
                target_reached(history->spaces, &inquiry->target, rival, fact->when,
                               fact_span(fact), &wanted)) {
                struct touch suspect = touch_of_fact(history, fact, wanted);
                doubt_touch(inquiry, &suspect, FF_DOUBT_ORDER);
                return;
            }
        }
    }
}

static void doubt_order(struct inquiry *inquiry, const struct touch *newest)
{
    const struct lives *lives = &inquiry->history->lives;
    const ff_thread *writer = newest->write.thread, *other;
    struct period period = lives_period(lives, writer, newest->last);
    moment after = newest->first;
    for (uint32_t i = 0; (other = history_thread(inquiry->history, i)); i++)
        if (may_run_beside(inquiry, writer, other))
            after = MIN(after, lives_done_by(lives, other, period.start));
    after = MAX(after, inquiry->floor);
    doubt_rivals(inquiry, target_search(&inquiry->target, false, after, newest->first - 1), writer,
                 period);
    /* A call that perhaps wrote may have done so later than the trace has it. */
    struct spot spot = {inquiry->target.spot.space, newest->first, inquiry->target.spot.span};
    for (const struct doubt *doubt;
         is_open(inquiry) &&
         (doubt = spot_last_doubt(inquiry->history->spaces, &spot, after, false));
         spot.when = doubt->at.when - 1)
        if (may_run_beside(inquiry, writer, doubt->at.thread) && doubt->cause != DOUBT_GAP &&
            lives_period(lives, doubt->at.thread, doubt->at.when).end > period.start)
            doubt_incident(inquiry, doubt);
}

void doubt_newest(struct inquiry *inquiry, const struct touch *newest, moment asked)
{
    struct spot now = {inquiry->target.spot.space, asked, inquiry->target.spot.span};
    bool is_mapping = newest->write.kind >= FF_WRITE_MAP;
    if (is_open(inquiry) && !is_mapping && has_company(inquiry))
        doubt_order(inquiry, newest);
    if (is_open(inquiry) && !is_mapping && image_space(newest->write.thread->image) == now.space &&
        newest->wanted.start == now.span.start && span_size(now.span) <= FF_MAX_WRITE_SIZE &&
        compare_bytes(inquiry->state, now, newest->last) == BYTES_DIFFER)
        doubt_nobody(inquiry, FF_DOUBT_CHANGED);
}

void doubt_future(struct inquiry *inquiry, moment asked)
{
    struct history *history = inquiry->history;
    uint64_t position = moment_position(asked);
    struct executed next;
    if (!is_open(inquiry) || !has_company(inquiry) ||
        position >= history->view->summary->instructions ||
        !history_instruction(history, inquiry->target.spot.space, NULL, position, false, &next))
        return;
    moment when = moment_before(next.position);
    struct search search = target_search(&inquiry->target, false, asked,
                                         lives_period_passed(&history->lives, next.thread, when));
    search.backward = false;
    if (next.position == position)
        doubt_rivals(inquiry, search, next.thread,
                     lives_period(&history->lives, next.thread, when));
}

/* ---- In words ---- */

char *doubt_reason(const struct inquiry *inquiry)
{
    const ff_write *suspect = &inquiry->doubt.write;
    struct short_text call = syscall_label((uint64_t)suspect->syscall);
    switch (suspect->doubt) {
    case FF_DOUBT_SYSCALL:
        return g_strdup_printf("%s() may have written there", call.text);
    case FF_DOUBT_INSTRUCTION:
        return g_strdup("an instruction ran whose accesses the trace does not hold");
    case FF_DOUBT_ASYNC:
        return g_strdup("asynchronous I/O may have written there");
    case FF_DOUBT_PROCESS:
        if (!suspect->thread)
            return g_strdup("the memory is shared, and another process may have written there");
        return g_strdup_printf("another process, %d, may have written there in %s()",
                               suspect->thread->image->pid, call.text);
    case FF_DOUBT_ORDER:
        return g_strdup_printf(
            "thread %d wrote there too, and the trace does not hold which came first%s",
            suspect->thread->tid,
            inquiry->history->level == FF_LEVEL_FULL
                ? ", since the memory is shared between processes"
                : "; --level full puts a process's threads in order");
    case FF_DOUBT_GAP:
        return g_strdup("a part of the run that was not recorded may have written there");
    default:
        return g_strdup("the bytes have changed since, by something that the trace does not show");
    }
}
