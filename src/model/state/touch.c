/* touch.c: which facts and changes reach the bytes in question, and what they did to them. */
#include "model/state/writers.h"

#include <sys/select.h>
#include <sys/syscall.h>

enum { MOST_COMPARED = 1 << 16 }; /* bytes */

/* ---- Targets ---- */

static struct span offsets_of(const struct target *target)
{
    return span_at(target->shared.offset, span_size(target->spot.span));
}

/* Adds where one change shows a part of the target's object, if it does. */
static void add_alias(const struct spaces *spaces, struct target *target, const ff_image *space,
                      const struct map_change *change)
{
    if (change->content != FF_MAP_SHARED && change->kind != CHANGE_MOVED)
        return;
    struct spot spot = {space, change->at.when, change->at.span};
    struct origin origin = spot_origin(spaces, &spot);
    struct span shown = span_at(origin.offset, span_size(spot.span));
    if (!origin_is(origin, FF_MAP_SHARED) ||
        !changes_share_object(origin.change, target->shared.change) ||
        !spans_overlap(shown, offsets_of(target)))
        return;
    struct span alias =
        span_shifted(span_common(shown, offsets_of(target)), spot.span.start - origin.offset);
    g_array_append_val(target->spans, alias);
}

void target_aim(const struct spaces *spaces, struct target *target)
{
    struct spot first = target->spot;
    struct origin origin = spot_origin(spaces, &first);
    bool is_shared = origin_is(origin, FF_MAP_SHARED) && first.span.end == target->spot.span.end;
    target->shared = is_shared ? origin : (struct origin){0};
    g_array_set_size(target->spans, 0);
    g_array_append_val(target->spans, target->spot.span);
    const ff_image *image;
    for (uint32_t i = 0; is_shared && (image = ff_trace_image(spaces->view->trace, i)); i++) {
        const GArray *changes =
            image == image_space(image) ? space_of(spaces, image)->changes : NULL;
        for (guint c = 0; changes && c < changes->len; c++)
            add_alias(spaces, target, image, &g_array_index(changes, struct map_change, c));
    }
}

struct search target_search(const struct target *target, bool loads, moment after, moment until)
{
    return (struct search){
        .query =
            {.space = target->shared.change ? NULL : target->spot.space,
             .spans = {[USE_READ] = loads ? target->spans : NULL, [USE_WRITE] = target->spans}},
        .after = after,
        .until = until,
        .backward = true,
    };
}

bool target_reached(const struct spaces *spaces, const struct target *target,
                    const ff_thread *thread, moment when, struct span span, struct span *wanted)
{
    *wanted = target->spot.span;
    if (!target->shared.change)
        return image_space(thread->image) == target->spot.space && spans_overlap(span, *wanted);
    for (guint i = 0; i < target->spans->len; i++) {
        struct span alias = g_array_index(target->spans, struct span, i);
        if (!spans_overlap(alias, span))
            continue;
        struct spot spot = {image_space(thread->image), when, span_common(alias, span)};
        struct origin origin = spot_origin(spaces, &spot);
        *wanted = span_shifted(offsets_of(target), spot.span.start - origin.offset);
        if (origin_is(origin, FF_MAP_SHARED) &&
            changes_share_object(origin.change, target->shared.change) &&
            spans_overlap(*wanted, spot.span))
            return true;
    }
    return false;
}

/* ---- Touches ---- */

struct touch touch_of_incident(const struct history *history, const struct incident *incident,
                               struct span wanted)
{
    const struct wait *wait = lives_wait(&history->lives, incident->thread, incident->when);
    return (struct touch){
        .write = {.thread = incident->thread,
                  .position = MAX(moment_position(wait ? wait->when : incident->when), 1) - 1,
                  .syscall = incident->syscall},
        .wanted = wanted,
        .touched = incident->span,
        .first = incident->when,
        .last = incident->when,
    };
}

static int64_t syscall_of(const struct history *history, const struct fact *fact)
{
    if (fact->kind != FACT_SYSCALL && fact->kind != FACT_PERHAPS && fact->kind != FACT_SNAPSHOT)
        return NO_SYSCALL;
    if (fact->syscall & FACT_32_BIT_CALL)
        return (int64_t)(FF_SYSCALL_32_BIT | fact->syscall % FACT_32_BIT_CALL);
    const struct wait *wait =
        lives_wait(&history->lives, history_thread(history, fact->thread), fact->when);
    return wait ? (int64_t)wait->number : fact->kind == FACT_SNAPSHOT ? NO_SYSCALL : fact->syscall;
}

/* Version 1 took select to fill all of a huge set, and an ioctl to fill the long that it is
 * declared with, where many write an int. */
static bool may_be_overstated(const struct history *history, const struct fact *fact,
                              struct span wanted)
{
    if (fact->kind != FACT_SYSCALL || history->view->summary->format_version > 1)
        return false;
    if (fact->syscall == SYS_ioctl)
        return fact->size == sizeof(long) && wanted.start >= fact->address + sizeof(int);
    return (fact->syscall == SYS_select || fact->syscall == SYS_pselect6) &&
           fact->size > sizeof(fd_set);
}

struct touch touch_of_fact(const struct history *history, const struct fact *fact,
                           struct span wanted)
{
    static const ff_write_kind kinds[] = {
        [FACT_LOAD] = FF_WRITE_LOAD,
        [FACT_REPEATED_LOAD] = FF_WRITE_LOAD,
        [FACT_STORE] = FF_WRITE_STORE,
        [FACT_SYSCALL] = FF_WRITE_SYSCALL,
        [FACT_SIGNAL_FRAME] = FF_WRITE_SIGNAL_FRAME,
        [FACT_THREAD_EXIT] = FF_WRITE_THREAD_EXIT,
        [FACT_PERHAPS] = FF_WRITE_SYSCALL,
        [FACT_SNAPSHOT] = FF_WRITE_SYSCALL,
        [FACT_UNDESCRIBED] = FF_WRITE_UNKNOWN,
    };
    struct incident incident = {fact->when, fact_span(fact), history_thread(history, fact->thread),
                                syscall_of(history, fact)};
    struct touch touch = touch_of_incident(history, &incident, wanted);
    touch.write.kind = kinds[fact->kind];
    touch.is_perhaps = fact->kind >= FACT_PERHAPS || may_be_overstated(history, fact, wanted);
    return touch;
}

static struct span shown_part(const struct touch *touch, bool as_accessed)
{
    struct span wanted = touch->wanted, touched = touch->touched;
    if (span_size(as_accessed ? touched : wanted) <= sizeof(uint64_t))
        return as_accessed ? touched : wanted;
    if (as_accessed)
        wanted = span_at(wanted.start, sizeof(uint64_t));
    struct span common = spans_overlap(wanted, touched) ? span_common(wanted, touched) : wanted;
    return span_at(common.start, MIN(span_size(common), FF_MAX_WRITE_SIZE));
}

void touch_complete(ff_state *state, struct touch *touch, unsigned flags)
{
    ff_write *write = &touch->write;
    struct span shown = shown_part(touch, flags & FF_WRITES_AS_ACCESSED);
    write->address = shown.start;
    write->size = span_size(shown);
    struct executed executed;
    if (write->thread && history_instruction(state->history, NULL, write->thread,
                                             write->position + 1, true, &executed)) {
        write->position = executed.position;
        write->code_address = executed.address;
        write->mapping = executed.mapping;
    }
    if (!write->thread || write->kind == FF_WRITE_UNKNOWN)
        return;
    struct spot spot = {image_space(write->thread->image), touch->last, shown};
    touch->has_new = state_read_at(state, spot, touch->new, NULL) == write->size;
    spot.when = touch->first - 1;
    touch->has_old =
        write->kind != FF_WRITE_LOAD && state_read_at(state, spot, touch->old, NULL) == write->size;
}

enum comparison compare_bytes(ff_state *state, struct spot spot, moment earlier)
{
    size_t size = MIN(span_size(spot.span), MOST_COMPARED);
    enum comparison verdict = size < span_size(spot.span) ? BYTES_UNKNOWN : BYTES_SAME;
    g_autofree uint8_t *bytes = g_malloc0(2 * size);
    g_autofree bool *known = g_new0(bool, 2 * size);
    spot.span.end = spot.span.start + size;
    state_read_at(state, spot, bytes, known);
    spot.when = earlier;
    state_read_at(state, spot, bytes + size, known + size);
    for (size_t i = 0; i < size; i++) {
        if (!known[i] || !known[size + i])
            verdict = BYTES_UNKNOWN;
        else if (bytes[i] != bytes[size + i])
            return BYTES_DIFFER;
    }
    return verdict;
}
