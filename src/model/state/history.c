/* history.c: choose, survey and decode the stretches that a search passes. */
#include "model/state/history.h"

#include "model/placed_notes.h"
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
        position = MIN(ff_trace_boundary_after(view->trace, position + LEAST_STRETCH),
                       position + MOST_STRETCH);
    } while (position < view->summary->instructions);
    history->footprints = g_new0(struct footprint *, history->starts->len);
}

ff_status history_open(const struct view *view, struct history **history, ff_error *error)
{
    g_autoptr(history_t) opened = g_new0(struct history, 1);
    opened->view = view;
    opened->surveyors = g_new0(ff_cursor *, walk_worker_count());
    cut_into_stretches(opened);
    lives_init(&opened->lives, view->trace);
    ff_status status = spaces_load(view, lives_add, &opened->lives, &opened->spaces, error);
    if (status == FF_OK)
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

static void seek_stretch(const struct history *history, ff_cursor *cursor, size_t index)
{
    const moment *starts = (const moment *)history->starts->data;
    uint64_t from = moment_position(starts[index]);
    bool last = index + 1 == history->starts->len;
    ff_cursor_seek(cursor, from, last ? UINT64_MAX : moment_position(starts[index + 1]) - from);
}

ff_cursor *history_excerpt(struct history *history, const ff_image *space, uint64_t from,
                           uint64_t count, unsigned want)
{
    (void)space;
    ff_error error;
    ff_cursor_close(history->excerpt);
    ff_status status = ff_cursor_open(history->view->trace, want, &history->excerpt, &error);
    if (!history_check(history, status, &error))
        return NULL;
    ff_cursor_seek(history->excerpt, from, count);
    return history->excerpt;
}

/* ---- The few stretches that are kept decoded ---- */

static GList *find_decoded(const struct history *history, size_t index)
{
    GList *link = history->decoded.head;
    while (link && ((struct decoded *)link->data)->index != index)
        link = link->next;
    return link;
}

static const struct stretch *decode(struct history *history, size_t index)
{
    GList *link = find_decoded(history, index);
    if (!link && history->decoded.length < MOST_DECODED) {
        struct decoded *added = g_new(struct decoded, 1);
        added->index = SIZE_MAX;
        stretch_init(&added->stretch);
        g_queue_push_tail(&history->decoded, added);
    }
    link = link ? link : history->decoded.tail;
    g_queue_unlink(&history->decoded, link);
    g_queue_push_head_link(&history->decoded, link);
    struct decoded *decoded = link->data;
    if (decoded->index == index)
        return &decoded->stretch;
    decoded->index = index;
    seek_stretch(history, history->cursor, index);
    ff_error error;
    ff_status status =
        stretch_fill(&decoded->stretch, history->view->trace, history->cursor, &error);
    return history_check(history, status, &error) ? &decoded->stretch : NULL;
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
    size_t first = count_until(history->starts, search->after + 1) - 1;
    size_t last = count_until(history->starts, search->until) - 1;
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

const struct stretch *history_next(struct history *history, struct search *search)
{
    size_t index;
    while (stretch_at_step(history, search, search->passed, &index) && history_is_sound(history)) {
        bool wanted = is_worth_decoding(history, search, index);
        search->passed++;
        if (wanted)
            return decode(history, index);
    }
    return NULL;
}

/* ---- Within a stretch ---- */

const struct fact *search_facts(const struct history *history, const struct search *search,
                                const struct stretch *stretch)
{
    const struct query *query = &search->query;
    guint low = count_until(stretch->facts, search->after);
    guint high = count_until(stretch->facts, search->until);
    while (low < high) {
        guint i = search->backward ? --high : low++;
        const struct fact *fact = &g_array_index(stretch->facts, struct fact, i);
        if (any_span_overlaps(query->spans[fact_use(fact)], fact_span(fact)) &&
            query_wants_thread(query, history_thread(history, fact->thread)))
            return fact;
    }
    return NULL;
}

static bool search_passage(const struct history *history, const struct search *search,
                           const struct passage *passage, struct executed *found)
{
    const struct query *query = &search->query;
    const ff_instruction *first = &passage->block->instructions[passage->first];
    uint64_t shift = block_shift(passage->block, passage->mapping);
    struct span whole = {first->address + shift, first[passage->count - 1].address + shift + 1};
    if (!query->any_instruction && !any_span_overlaps(query->spans[USE_RUN], whole))
        return false;
    const ff_thread *thread = history_thread(history, passage->thread);
    if (!query_wants_thread(query, thread))
        return false;
    for (unsigned step = 0; step < passage->count; step++) {
        unsigned i = search->backward ? passage->count - 1 - step : step;
        uint64_t position = moment_position(passage->when) + i;
        uint64_t address = first[i].address + shift;
        if (moment_before(position) <= search->after || moment_before(position) > search->until ||
            (!query->any_instruction &&
             !any_span_overlaps(query->spans[USE_RUN], span_at(address, 1))))
            continue;
        *found = (struct executed){position, thread, address, passage->mapping, first[i].kind};
        return true;
    }
    return false;
}

bool search_instructions(const struct history *history, const struct search *search,
                         const struct stretch *stretch, struct executed *found)
{
    guint low = MAX(count_until(stretch->passages, search->after), 1) - 1;
    guint high = count_until(stretch->passages, search->until);
    while (low < high) {
        guint i = search->backward ? --high : low++;
        if (search_passage(history, search, &g_array_index(stretch->passages, struct passage, i),
                           found))
            return true;
    }
    return false;
}

bool history_instruction(struct history *history, const ff_image *space, const ff_thread *thread,
                         uint64_t position, bool backward, struct executed *found)
{
    struct search search = {
        .query = {.space = space, .any_instruction = true, .thread = thread},
        .after = backward ? 0 : moment_before(position) - 1,
        .until = backward ? moment_before(position) - 1 : MOMENT_NEVER,
        .backward = backward,
    };
    if (thread) {
        search.after = MAX(search.after, history->lives.threads[thread->index].start);
        search.until = MIN(search.until, history->lives.threads[thread->index].end);
    }
    for (const struct stretch *stretch; (stretch = history_next(history, &search));)
        if (search_instructions(history, &search, stretch, found))
            return true;
    return false;
}
