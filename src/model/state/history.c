/* history.c: choose, survey and decode the stretches that a search passes. */
#include "model/state/history.h"

#include "model/state/examined.h"
#include "model/walk/share.h"

#include <stdatomic.h>

enum {
    LEAST_STRETCH = 1 << 18, /* instructions */
    MOST_STRETCH = 1 << 22,
    MOST_DECODED = 6,
    MOST_SURVEYED = 64, /* the bits of `ruled_out` */
};

struct decoded {
    size_t index;
    const ff_image *space; /* the only one that it has, or NULL */
    struct stretch stretch;
};

static void cut_into_stretches(struct history *history)
{
    const struct view *view = history->view;
    history->starts = g_array_new(FALSE, FALSE, sizeof(moment));
    uint64_t position = 0;
    do {
        moment start = position ? moment_before(position) : 0;
        g_array_append_val(history->starts, start);
        position = history->examined
                       ? position + EXAMINED_STRETCH
                       : MIN(ff_trace_boundary_after(view->trace, position + LEAST_STRETCH),
                             position + MOST_STRETCH);
    } while (position < view->summary->instructions);
    history->footprints = g_new0(struct footprint *, history->starts->len);
}

static void note_event(void *context, const ff_batch *batch, moment when)
{
    struct history *history = context;
    lives_add(&history->lives, batch, when);
    if (history->examined)
        examined_note_event(history->examined, batch, when);
}

ff_status history_open(const struct view *view, struct history **history, ff_error *error)
{
    g_autoptr(history_t) opened = g_new0(struct history, 1);
    opened->view = view;
    opened->examined = examined_new(view->trace);
    opened->level = opened->examined ? FF_LEVEL_FULL : view->summary->level;
    opened->surveyors = g_new0(ff_cursor *, walk_worker_count());
    cut_into_stretches(opened);
    lives_init(&opened->lives, view->trace);
    ff_status status = spaces_load(view, note_event, opened, &opened->spaces, error);
    if (status == FF_OK && !opened->examined)
        status = ff_cursor_open(view->trace, FF_WANT_VALUES, &opened->cursor, error);
    *history = status == FF_OK ? g_steal_pointer(&opened) : NULL;
    return status;
}

void history_close(struct history *history)
{
    if (!history)
        return;
    for (struct decoded *decoded; (decoded = g_queue_pop_head(&history->decoded));) {
        stretch_clear(&decoded->stretch);
        g_free(decoded);
    }
    for (guint i = 0; i < history->starts->len; i++)
        footprint_free(history->footprints[i]);
    g_free(history->footprints);
    g_array_unref(history->starts);
    ff_cursor_close(history->cursor);
    ff_cursor_close(history->excerpt);
    ff_trace_close(history->excerpt_trace);
    examined_free(history->examined);
    for (unsigned i = 0; i < walk_worker_count(); i++)
        ff_cursor_close(history->surveyors[i]);
    g_free(history->surveyors);
    spaces_free(history->spaces);
    lives_clear(&history->lives);
    g_free(history);
}

ff_status history_status(const struct history *history, ff_error *error)
{
    if (history->status != FF_OK && error)
        *error = history->error;
    return history->status;
}

bool history_is_sound(const struct history *history)
{
    return history->status == FF_OK &&
           !(history->interrupted && history->interrupted(history->context));
}

bool history_check(struct history *history, ff_status status, const ff_error *error)
{
    if (history->status == FF_OK && status != FF_OK && status != FF_END) {
        history->status = status;
        history->error = *error;
    }
    return history->status == FF_OK;
}

/* The position at which a stretch begins. After the last comes the trace's end. */
static uint64_t start_of(const struct history *history, size_t index)
{
    return index < history->starts->len
               ? moment_position(g_array_index(history->starts, moment, index))
               : MAX(history->view->summary->instructions, 1);
}

static size_t index_of(const struct history *history, moment when)
{
    return count_until(history->starts, when) - 1;
}

static void seek_stretch(const struct history *history, ff_cursor *cursor, size_t index)
{
    uint64_t from = start_of(history, index);
    ff_cursor_seek(cursor, from, start_of(history, index + 1) - from);
}

ff_cursor *history_excerpt(struct history *history, const ff_image *space, uint64_t from,
                           uint64_t count, unsigned want)
{
    ff_error error;
    ff_trace *trace = history->view->trace;
    ff_status status = FF_OK;
    g_clear_pointer(&history->excerpt, ff_cursor_close);
    if (history->examined) {
        ff_trace_close(history->excerpt_trace);
        status =
            examine_excerpt(trace, space, from, from + MIN(count, UINT64_MAX - from),
                            want ? FF_LEVEL_FULL : FF_LEVEL_FLOW, &history->excerpt_trace, &error);
        trace = history->excerpt_trace;
    }
    if (status == FF_OK)
        status = ff_cursor_open(trace, want, &history->excerpt, &error);
    if (!history_check(history, status, &error))
        return NULL;
    ff_cursor_seek(history->excerpt, from, count);
    return history->excerpt;
}

/* ---- The few stretches that are kept decoded ---- */

static GList *find_decoded(const struct history *history, size_t index, const ff_image *space)
{
    for (GList *link = history->decoded.head; link; link = link->next) {
        const struct decoded *decoded = link->data;
        if (decoded->index == index && (!decoded->space || decoded->space == space))
            return link;
    }
    return NULL;
}

moment history_decoded_since(const struct history *history, const ff_image *space, moment when)
{
    size_t index = index_of(history, when);
    return find_decoded(history, index, space) ? g_array_index(history->starts, moment, index)
                                               : MOMENT_NEVER;
}

static ff_status fill(struct history *history, struct decoded *decoded, ff_error *error)
{
    size_t index = decoded->index;
    stretch_empty(&decoded->stretch);
    if (history->examined)
        return examined_fill(history->examined, decoded->space, start_of(history, index),
                             start_of(history, index + 1), &decoded->stretch, error);
    seek_stretch(history, history->cursor, index);
    return stretch_add(&decoded->stretch, history->view->trace, history->cursor, NULL, error);
}

/* It has at least what `space` did, or all if that is NULL. */
static const struct stretch *decode(struct history *history, size_t index, const ff_image *space)
{
    GList *link = find_decoded(history, index, space);
    bool is_kept = link;
    if (!link && history->decoded.length < MOST_DECODED) {
        struct decoded *added = g_new(struct decoded, 1);
        stretch_init(&added->stretch);
        g_queue_push_tail(&history->decoded, added);
    }
    link = link ? link : history->decoded.tail;
    g_queue_unlink(&history->decoded, link);
    g_queue_push_head_link(&history->decoded, link);
    struct decoded *decoded = link->data;
    if (!is_kept) {
        decoded->index = index;
        decoded->space = history->examined ? space : NULL;
        ff_error error;
        history_check(history, fill(history, decoded, &error), &error);
    }
    return history->status == FF_OK ? &decoded->stretch : NULL;
}

/* ---- Surveys: taking the footprints that lie ahead of a search ---- */

struct survey {
    struct history *history;
    const struct search *search;
    size_t count, steps[MOST_SURVEYED];
    _Atomic uint64_t ruled_out;
};

/* The stretch that a search reaches after `step` others; false if that is out of its bounds. */
static bool stretch_at_step(const struct history *history, const struct search *search, size_t step,
                            size_t *index)
{
    if (search->after >= search->until)
        return false;
    size_t first = index_of(history, search->after + 1), last = index_of(history, search->until);
    *index = search->backward ? last - step : first + step;
    return step <= last - first;
}

static ff_status survey_one(void *context, size_t task, unsigned worker, ff_error *error)
{
    struct survey *survey = context;
    struct history *history = survey->history;
    ff_cursor **cursor = &history->surveyors[worker];
    ff_status status =
        *cursor ? FF_OK : ff_cursor_open(history->view->trace, FF_WANT_ACCESSES, cursor, error);
    if (status != FF_OK)
        return status;
    size_t index = 0, step = survey->steps[task];
    stretch_at_step(history, survey->search, step, &index);
    seek_stretch(history, *cursor, index);
    footprint_free(history->footprints[index]);
    bool matched;
    status = footprint_take(history->view->trace, *cursor, &survey->search->query,
                            &history->footprints[index], &matched, error);
    if (!matched)
        survey->ruled_out |= 1ULL << (step - survey->search->passed);
    return status;
}

static bool needs_survey(const struct history *history, const struct search *search, size_t index)
{
    const struct footprint *footprint = history->footprints[index];
    return !footprint || (!footprint->exact && footprint_may_match(footprint, &search->query));
}

/* Looks further ahead the longer a search has gone on, so that near matches stay cheap. */
static void survey_ahead(struct history *history, struct search *search)
{
    struct survey survey = {.history = history, .search = search};
    size_t reach = MIN(MAX(walk_worker_count(), search->passed / 2), MOST_SURVEYED), index;
    search->surveyed = search->passed + reach;
    for (size_t step = search->passed; step < search->surveyed; step++)
        if (stretch_at_step(history, search, step, &index) && needs_survey(history, search, index))
            survey.steps[survey.count++] = step;
    ff_error error;
    history_check(history, share_tasks(survey.count, survey_one, &survey, &error), &error);
    search->survey_start = search->passed;
    search->ruled_out = survey.ruled_out;
    if (history->view->progress)
        history->view->progress(search->passed, history->starts->len);
}

static bool is_worth_decoding(struct history *history, struct search *search, size_t index)
{
    /* Most searches end where they begin. */
    if (search->everything || (search->passed == 0 && !history->footprints[index]))
        return true;
    if (search->passed >= search->surveyed && search->passed > 0 &&
        needs_survey(history, search, index))
        survey_ahead(history, search);
    if (history->status != FF_OK)
        return false;
    if (search->passed < search->surveyed &&
        search->ruled_out >> (search->passed - search->survey_start) & 1)
        return false;
    return footprint_may_match(history->footprints[index], &search->query);
}

/* Takes a search of a recording on from the stretch at `*index` to the next that may have a match.
 */
static bool pass_over_misses(struct history *history, struct search *search, size_t *index)
{
    /* Most searches end where they begin. */
    if (search->everything || !search->passed ||
        find_decoded(history, *index, query_space(&search->query)))
        return true;
    size_t first = search->backward ? index_of(history, search->after + 1) : *index;
    size_t last = search->backward ? *index : index_of(history, search->until);
    uint64_t found = start_of(history, first);
    ff_error error;
    if (first != last)
        history_check(history,
                      examined_find(history->examined, &search->query, search->backward, found,
                                    start_of(history, last + 1), &found, &error),
                      &error);
    if (found == NO_ACCESS) {
        search->passed += last - first + 1;
        return false;
    }
    size_t next = CLAMP(index_of(history, moment_after(found)), first, last);
    search->passed += MAX(next, *index) - MIN(next, *index);
    *index = next;
    return true;
}

const struct stretch *history_next(struct history *history, struct search *search)
{
    size_t index;
    while (stretch_at_step(history, search, search->passed, &index) && history_is_sound(history)) {
        bool wanted = history->examined ? pass_over_misses(history, search, &index)
                                        : is_worth_decoding(history, search, index);
        search->passed++;
        if (wanted)
            return decode(history, index, query_space(&search->query));
    }
    return NULL;
}

bool history_instruction(struct history *history, const ff_image *space, const ff_thread *thread,
                         uint64_t position, bool backward, struct executed *found)
{
    if (!history_is_sound(history) ||
        !trace_find_instruction(history->view->trace, space, thread, backward, &position, &thread))
        return false;
    struct search search = {.query.thread = thread,
                            .after = moment_before(position) - 1,
                            .until = moment_before(position)};
    const struct stretch *stretch =
        decode(history, index_of(history, search.until), query_space(&search.query));
    return stretch && search_instructions(history, &search, stretch, found);
}
