/* writers.c: go back from a position, and list the facts and changes that touch some bytes. */
#include "model/state/writers.h"

#include "util/fail.h"
#include "util/text.h"

#include <sys/syscall.h>

struct ff_writes {
    GArray *touches;
    char *reason;
};

static struct touch *touch_at(const GArray *touches, guint index)
{
    return &g_array_index(touches, struct touch, index);
}

static bool wants_more(const struct inquiry *inquiry)
{
    /* Loads may fill the list before it is clear who wrote last; then that is not asked. */
    return inquiry->listed < inquiry->limit && history_is_sound(inquiry->history);
}

/* One instruction or system call may leave many facts. Returns false if `earlier` is another's. */
static bool join(struct touch *touch, const struct touch *earlier)
{
    if (touch->write.position != earlier->write.position ||
        touch->write.thread != earlier->write.thread || touch->is_perhaps != earlier->is_perhaps)
        return false;
    if (earlier->write.kind != touch->write.kind)
        return earlier->write.kind == FF_WRITE_LOAD; /* the first half of a change in place */
    touch->first = earlier->first;
    touch->touched.start = MIN(touch->touched.start, earlier->touched.start);
    touch->touched.end = MAX(touch->touched.end, earlier->touched.end);
    return true;
}

static bool is_no_write(const struct inquiry *inquiry, const struct fact *fact,
                        const struct touch *touch)
{
    int64_t call = touch->write.syscall;
    if (fact->kind == FACT_UNDESCRIBED)
        return inquiry->is_settled || inquiry->doubt.write.doubt;
    return fact->kind == FACT_SNAPSHOT && (inquiry->history->view->summary->format_version > 1 ||
                                           call == NO_SYSCALL || call == SYS_mmap);
}

/* Adds as many touches as the list has room for. Returns the moment before them if the stretch has
 * more, else 0. */
static moment gather(const struct inquiry *inquiry, const struct search *search,
                     const struct stretch *stretch, GArray *found)
{
    const struct history *history = inquiry->history;
    guint low = count_until(stretch->facts, search->after);
    for (guint i = count_until(stretch->facts, search->until); i-- > low;) {
        const struct fact *fact = &g_array_index(stretch->facts, struct fact, i);
        struct span wanted;
        if (!any_span_overlaps(search->query.spans[fact_use(fact)], fact_span(fact)) ||
            !target_reached(history->spaces, &inquiry->target,
                            history_thread(history, fact->thread), fact->when, fact_span(fact),
                            &wanted))
            continue;
        struct touch touch = touch_of_fact(history, fact, wanted);
        if (is_no_write(inquiry, fact, &touch) ||
            (found->len && join(touch_at(found, found->len - 1), &touch)))
            continue;
        if (found->len == inquiry->limit - inquiry->listed)
            return fact->when;
        g_array_append_val(found, touch);
    }
    return 0;
}

/* Only a change in the bytes shows that a call wrote what it perhaps did. */
static bool turns_out_to_write(struct inquiry *inquiry, const struct touch *touch)
{
    struct spot after = {image_space(touch->write.thread->image), touch->last,
                         span_common(touch->wanted, touch->touched)};
    enum comparison verdict = compare_bytes(inquiry->state, after, touch->first - 1);
    bool is_instruction = touch->write.kind == FF_WRITE_UNKNOWN;
    if (verdict == BYTES_UNKNOWN || (verdict == BYTES_DIFFER && is_instruction))
        doubt_touch(inquiry, touch, is_instruction ? FF_DOUBT_INSTRUCTION : FF_DOUBT_SYSCALL);
    return verdict == BYTES_DIFFER && !is_instruction;
}

static void add_touch(struct inquiry *inquiry, struct touch *touch)
{
    ff_write_kind kind = touch->write.kind;
    if (touch->is_perhaps && !turns_out_to_write(inquiry, touch))
        return;
    if (kind != FF_WRITE_LOAD && kind != FF_WRITE_MOVE && !inquiry->is_settled) {
        doubt_interval(inquiry, touch->last);
        doubt_newest(inquiry, touch, inquiry->target.spot.when);
        inquiry->is_settled = kind != FF_WRITE_MAP || span_covers(touch->touched, touch->wanted);
    }
    bool is_held =
        kind == FF_WRITE_MAP || (kind == FF_WRITE_UNMAP && inquiry->touches->len > inquiry->listed);
    g_array_append_vals(inquiry->touches, touch, 1);
    while (!is_held && inquiry->listed < MIN(inquiry->touches->len, inquiry->limit))
        touch_complete(inquiry->state, touch_at(inquiry->touches, inquiry->listed++),
                       inquiry->flags);
}

static void add_facts(struct inquiry *inquiry, moment after)
{
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct touch));
    struct search start = target_search(&inquiry->target, inquiry->flags & FF_WRITES_AND_LOADS,
                                        after, inquiry->target.spot.when);
    struct search search = start;
    const struct stretch *stretch;
    while (wants_more(inquiry) && (stretch = history_next(inquiry->history, &search))) {
        g_array_set_size(found, 0);
        start.until = gather(inquiry, &search, stretch, found);
        if (start.until)
            search = start;
        for (guint i = 0; i < found->len && wants_more(inquiry); i++)
            add_touch(inquiry, touch_at(found, i));
    }
}

/* Unmapping a shared object leaves it as it is, and so does discarding, unless the object's own
 * pages are removed: that is among the object's doubts. */
static const struct map_change *last_change(const struct inquiry *inquiry)
{
    const struct spot *spot = &inquiry->target.spot;
    if (inquiry->target.shared.change)
        return NULL;
    return incident_overlapping(space_of(inquiry->history->spaces, spot->space)->changes,
                                inquiry->floor, spot->when, spot->span, true);
}

static void pass_change(struct inquiry *inquiry, const struct map_change *change)
{
    static const ff_write_kind kinds[] = {[CHANGE_MAPPED] = FF_WRITE_MAP,
                                          [CHANGE_UNMAPPED] = FF_WRITE_UNMAP,
                                          [CHANGE_DISCARDED] = FF_WRITE_DISCARD,
                                          [CHANGE_MOVED] = FF_WRITE_MOVE};
    struct spot *spot = &inquiry->target.spot;
    struct touch touch = touch_of_incident(inquiry->history, &change->at, spot->span);
    touch.write.kind = kinds[change->kind];
    add_touch(inquiry, &touch);
    spot->when = change->at.when - 1;
    if (change->kind == CHANGE_MOVED && span_covers(change->at.span, spot->span))
        spot->span = span_at(change->offset + (spot->span.start - change->at.span.start),
                             span_size(spot->span));
}

static void search_back(struct inquiry *inquiry)
{
    const struct spaces *spaces = inquiry->history->spaces;
    struct target *target = &inquiry->target;
    moment asked = target->spot.when;
    for (bool is_first = true; wants_more(inquiry); is_first = false) {
        target_aim(spaces, target);
        doubt_target(inquiry);
        if (is_first)
            doubt_future(inquiry, asked);
        const struct map_change *change = last_change(inquiry);
        moment after = change ? change->at.when : inquiry->floor;
        add_facts(inquiry, after);
        if (!wants_more(inquiry))
            return;
        doubt_interval(inquiry, after);
        if (change)
            pass_change(inquiry, change);
        else if (target->shared.change || !spot_to_parent(spaces, &target->spot))
            break;
    }
    if (spaces_are_partial(spaces) && !inquiry->floor)
        doubt_touch(inquiry, &(struct touch){.write.syscall = NO_SYSCALL}, FF_DOUBT_GAP);
}

/* Takes over the touches. */
static ff_writes *make_list(struct inquiry *inquiry, struct span asked)
{
    ff_writes *writes = g_new0(ff_writes, 1);
    writes->touches = g_array_set_size(inquiry->touches, inquiry->listed);
    if (inquiry->doubt.write.doubt) {
        inquiry->doubt.wanted = inquiry->doubt.touched = asked;
        touch_complete(inquiry->state, &inquiry->doubt, 0);
        writes->reason = doubt_reason(inquiry);
        g_array_prepend_val(writes->touches, inquiry->doubt);
    }
    for (guint i = 0; i < writes->touches->len; i++) {
        struct touch *touch = touch_at(writes->touches, i);
        touch->write.old_bytes = touch->has_old ? touch->old : NULL;
        touch->write.new_bytes = touch->has_new ? touch->new : NULL;
        touch->write.reason = touch->write.doubt ? writes->reason : "";
    }
    return writes;
}

ff_status ff_state_writes(ff_state *state, const ff_range *range, unsigned flags, uint64_t limit,
                          ff_writes **writes, ff_error *error)
{
    *writes = NULL;
    if (!state->history->examined &&
        view_need_level(state->history->view, FF_LEVEL_MEMORY, "finding writers", error) != FF_OK)
        return FF_ERR_UNAVAILABLE;
    if (range->address + range->size <= range->address)
        return FAIL(error, FF_ERR_ARGUMENT, "the range is empty, or runs past the last address");
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(struct span));
    struct span asked = span_at(range->address, range->size);
    uint64_t from = MIN(range->from, state->history->view->summary->instructions);
    struct inquiry inquiry = {
        .state = state,
        .history = state->history,
        .flags = flags,
        .limit = MIN(limit, FF_MAX_WRITES + 1),
        .floor = from ? moment_after(from - 1) : 0,
        .target = {.spot = state_spot(state, asked), .spans = spans},
        .touches = g_array_new(FALSE, FALSE, sizeof(struct touch)),
    };
    if (range->until < ff_state_position(state))
        inquiry.target.spot.when = moment_before(range->until);
    if (inquiry.target.spot.when > inquiry.floor)
        search_back(&inquiry);
    *writes = make_list(&inquiry, asked);
    ff_status status = history_status(state->history, error);
    if (status == FF_OK && inquiry.listed > FF_MAX_WRITES)
        status = FAIL(error, FF_ERR_LIMIT,
                      "there are more than %s of them; choose some with --before and --count",
                      text_count(FF_MAX_WRITES).text);
    if (status != FF_OK)
        g_clear_pointer(writes, ff_writes_free);
    return status;
}

const ff_write *ff_writes_at(const ff_writes *writes, size_t index)
{
    return index < writes->touches->len ? &touch_at(writes->touches, (guint)index)->write : NULL;
}

void ff_writes_free(ff_writes *writes)
{
    if (!writes)
        return;
    g_array_unref(writes->touches);
    g_free(writes->reason);
    g_free(writes);
}
