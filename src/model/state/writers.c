/* writers.c: collect the facts about some bytes, then give each its values and call stack. */
#include "model/state/writers.h"

#include "model/state/recall.h"
#include "model/walk/stack_walk.h"
#include "util/fail.h"
#include "util/text.h"

static struct touch *touch_at(const GArray *touches, guint index)
{
    return &g_array_index(touches, struct touch, index);
}

static struct touch touch_of(const struct history *history, const struct fact *fact)
{
    struct touch touch = {
        .kind = fact_use(fact) == USE_READ ? FACT_LOAD : fact->kind,
        .thread = ff_trace_thread(history->view->trace, fact->thread),
        .position = MAX(moment_position(fact->when), 1) - 1,
        .shown = fact_span(fact),
        .first = fact->when,
        .last = fact->when,
    };
    const struct wait *wait = timeline_wait(&history->timeline, touch.thread, fact->when);
    if (wait && (fact->kind == FACT_SYSCALL || fact->kind == FACT_SNAPSHOT))
        touch.position = moment_position(wait->when) - 1;
    touch.syscall = wait ? wait->number : fact->syscall;
    return touch;
}

/* One instruction or system call may leave many facts. Returns false if `earlier` is another's. */
static bool join(struct touch *touch, const struct touch *earlier)
{
    if (touch->position != earlier->position || touch->thread != earlier->thread)
        return false;
    if (earlier->kind != touch->kind)
        return earlier->kind == FACT_LOAD; /* the first half of a change in place */
    touch->first = earlier->first;
    touch->shown.start = MIN(touch->shown.start, earlier->shown.start);
    touch->shown.end = MAX(touch->shown.end, earlier->shown.end);
    return true;
}

/* Adds up to `room` touches. Returns the moment before them if the stretch has more, else 0. */
static moment gather(const struct history *history, const struct search *search,
                     const struct stretch *stretch, uint64_t room, GArray *found)
{
    const struct query *query = &search->query;
    guint low = count_until(stretch->facts, search->after);
    for (guint i = count_until(stretch->facts, search->until); i-- > low;) {
        const struct fact *fact = &g_array_index(stretch->facts, struct fact, i);
        if (!any_span_overlaps(query->spans[fact_use(fact)], fact_span(fact)) ||
            history_space_of(history, fact->thread) != query->space)
            continue;
        struct touch touch = touch_of(history, fact);
        if (found->len && join(touch_at(found, found->len - 1), &touch))
            continue;
        if (found->len == room)
            return fact->when;
        g_array_append_val(found, touch);
    }
    return 0;
}

static struct span shown_part(const struct touch_query *query, struct span access)
{
    struct span wanted = query->span;
    bool is_small = (query->is_bare_address ? access.end - access.start
                                            : wanted.end - wanted.start) <= sizeof(uint64_t);
    if (is_small)
        return query->is_bare_address ? access : wanted;
    if (query->is_bare_address)
        wanted.end = wanted.start + sizeof(uint64_t);
    uint64_t start = MAX(wanted.start, access.start);
    return (struct span){start, MIN(MIN(wanted.end, access.end), start + MOST_SHOWN_BYTES)};
}

static void read_value(struct state *state, moment when, struct span span,
                       struct shown_value *value)
{
    size_t size = span.end - span.start;
    state_move(state, when);
    value->known = state_read(state, span.start, size, value->bytes, NULL) == size;
}

/* Returns false if it turns out to be no write. */
static bool complete(struct state *state, const struct touch_query *query, struct touch *touch)
{
    struct history *history = state->history;
    if (touch->kind == FACT_SNAPSHOT &&
        !timeline_wait(&history->timeline, touch->thread, touch->last))
        return false;
    struct executed executed;
    if (history_instruction(history, NULL, touch->thread, touch->position + 1, true, &executed)) {
        const ff_mapping *mapping = executed.mapping;
        uint64_t address = executed.instruction.address;
        touch->position = executed.position;
        touch->site = (struct call_site){ff_function_at(history->view->symbols, mapping, address),
                                         mapping, address};
    }
    touch->shown = shown_part(query, touch->shown);
    if (history->view->summary->level == FF_LEVEL_FULL) {
        read_value(state, touch->last, touch->shown, &touch->new);
        if (touch->kind != FACT_LOAD)
            read_value(state, touch->first - 1, touch->shown, &touch->old);
    }
    if (touch->kind != FACT_SNAPSHOT)
        return true;
    /* The kernel may or may not have written here; a change shows that it did. */
    touch->kind = FACT_SYSCALL;
    return touch->old.known &&
           touch->new.known &&memcmp(touch->old.bytes, touch->new.bytes,
                                     touch->shown.end - touch->shown.start) != 0;
}

static void search_space(struct state *state, const struct touch_query *query, uint64_t limit,
                         GArray *touches)
{
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(struct span));
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct touch));
    g_array_append_vals(spans, &query->span, 1);
    struct search start = {
        .query = {.space = state->space,
                  .spans = {[USE_READ] = query->reads ? spans : NULL, [USE_WRITE] = spans}},
        .until = state->now,
        .backward = true,
    };
    struct search search = start;
    const struct stretch *stretch;
    while (touches->len < limit && (stretch = history_next(state->history, &search))) {
        g_array_set_size(found, 0);
        start.until = gather(state->history, &search, stretch, limit - touches->len, found);
        if (start.until)
            search = start;
        for (guint i = 0; i < found->len; i++)
            if (complete(state, query, touch_at(found, i)))
                g_array_append_vals(touches, touch_at(found, i), 1);
    }
}

/* ---- Call stacks: one walk for all ---- */

struct stack_taker {
    GPtrArray *waiting; /* of struct touch, the earliest last */
    GArray *previous;
};

static GArray *callers_of(const struct stack *stack)
{
    GArray *callers = g_array_new(FALSE, FALSE, sizeof(struct call_site));
    for (size_t depth = stack->depth - 1; depth > 0; depth--) {
        const struct frame *callee = &stack->frames[depth], *caller = callee - 1;
        struct call_site site = {caller->function, caller->mapping, 0};
        if (callee->site) {
            site.mapping = callee->site->mapping;
            site.address = callee->site->instructions[callee->site_index].address;
        }
        g_array_append_val(callers, site);
    }
    return callers;
}

static ff_status take_stacks(void *state, struct stack *stack, const ff_batch *batch,
                             G_GNUC_UNUSED ff_error *error)
{
    struct stack_taker *taker = state;
    for (GPtrArray *waiting = taker->waiting; waiting->len; waiting->len--) {
        struct touch *touch = waiting->pdata[waiting->len - 1];
        if (batch->kind != FF_BATCH_RUNS ||
            touch->position >= batch->position + batch->instruction_count)
            return FF_OK;
        if (touch->thread != batch->thread)
            continue;
        g_autoptr(GArray) callers = callers_of(stack);
        const GArray *previous = taker->previous;
        if (!previous || previous->len != callers->len ||
            (callers->len &&
             memcmp(previous->data, callers->data, callers->len * sizeof(struct call_site)) != 0))
            taker->previous = callers;
        touch->callers = g_array_ref(taker->previous);
    }
    return FF_END;
}

static int latest_first(const void *left, const void *right)
{
    const struct touch *a = *(struct touch *const *)left, *b = *(struct touch *const *)right;
    return (a->position < b->position) - (a->position > b->position);
}

static ff_status add_stacks(const struct view *view, GArray *touches, ff_error *error)
{
    g_autoptr(GPtrArray) waiting = g_ptr_array_sized_new(touches->len);
    for (guint i = 0; i < touches->len; i++)
        g_ptr_array_add(waiting, touch_at(touches, i));
    g_ptr_array_sort(waiting, latest_first);
    struct view whole = *view;
    whole.selection = (struct selection){0};
    return stack_walk(&whole, 0, &(struct stack_visitor){.batch = take_stacks},
                      &(struct stack_taker){waiting, NULL}, error);
}

static void clear_touch(void *touch)
{
    g_clear_pointer(&((struct touch *)touch)->callers, g_array_unref);
}

ff_status touches_find(struct state *state, const struct touch_query *query, GArray **touches,
                       ff_error *error)
{
    *touches = g_array_new(FALSE, FALSE, sizeof(struct touch));
    g_array_set_clear_func(*touches, clear_touch);
    const ff_image *space = state->space;
    moment when = state->now;
    do {
        state_enter(state, space, when);
        search_space(state, query, MIN(query->limit, MOST_TOUCHES + 1), *touches);
    } while (recall_parent(state->history, &space, &when));
    if ((*touches)->len > MOST_TOUCHES)
        return FAIL(error, FF_ERR_LIMIT,
                    "there are more than %s of them; choose some with --before and --count",
                    text_count(MOST_TOUCHES).text);
    ff_status status = history_status(state->history, error);
    return status == FF_OK && (*touches)->len ? add_stacks(state->history->view, *touches, error)
                                              : status;
}
