/* history.h: search a trace backwards or forwards from any moment.
 *
 * The trace is cut into stretches. A search decodes only those whose footprint may match.
 * Footprints are taken on all cores when a search first needs them, and kept. In a recording that
 * is examined, watchpoints do the work of footprints, but they do not find code that ran.
 *
 * The first failure is kept too, and ends every later search: ask history_status() before
 * trusting that something was not found. One thread at a time may use a history. */
#pragma once

#include "model/state/footprint.h"
#include "model/state/lives.h"
#include "model/state/stretch.h"
#include "trace/order.h"

struct history {
    const struct view *view;
    struct spaces *spaces;
    struct lives lives;
    ff_level level;
    struct examined *examined; /* NULL unless it is such a recording */
    /* If set, searches ask it now and then whether to give up. It must then go on saying so until
     * the caller has dropped what the search left half done. */
    bool (*interrupted)(void *context);
    void *context;
    /* Private from here on. */
    GArray *starts; /* of moment: the first of each stretch */
    struct footprint **footprints;
    GQueue decoded; /* the most recently used first */
    ff_cursor *cursor, *excerpt;
    ff_trace *excerpt_trace; /* or NULL */
    ff_cursor **surveyors;   /* by worker; opened when first needed */
    ff_status status;
    ff_error error;
};

ff_status history_open(const struct view *view, struct history **history, ff_error *error);
void history_close(struct history *history); /* accepts NULL */
typedef struct history history_t;            /* for g_autoptr */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(history_t, history_close)

ff_status history_status(const struct history *history, ff_error *error);
/* Whether searches have run to their end: none has failed or been interrupted. */
bool history_is_sound(const struct history *history);
/* Keeps `status` if it is the first failure. Returns whether all is well. */
bool history_check(struct history *history, ff_status status, const ff_error *error);

/* Covers the moments above `after`, up to and including `until`. Start with the rest zero.
 * The bound that it runs towards may be drawn in between stretches. */
struct search {
    struct query query; /* may be narrowed between stretches */
    moment after, until;
    bool backward;
    bool everything; /* ignore the query */
    /* Private from here on. */
    size_t passed;   /* stretches */
    size_t surveyed; /* of them, those that `ruled_out` has had its say on */
    uint64_t ruled_out;
    size_t survey_start;
};

/* Narrows a search to what lies beyond `when`. Not for one that history_next() is still used on. */
static inline void search_pass(struct search *search, moment when)
{
    if (search->backward)
        search->until = when - 1;
    else
        search->after = when;
}

/* Where the stretch that has the moment begins, if that is decoded already; else MOMENT_NEVER. */
moment history_decoded_since(const struct history *history, const ff_image *space, moment when);

/* The next stretch that may hold a match, or NULL. It lasts until the next search of any kind. */
const struct stretch *history_next(struct history *history, struct search *search);

/* The stretch's first fact, in the search's direction and bounds, that the query asks for. */
const struct fact *search_facts(const struct history *history, const struct search *search,
                                const struct stretch *stretch);

struct executed {
    uint64_t position;
    const ff_thread *thread;
    uint64_t address;
    const ff_mapping *mapping;
    ff_instruction_kind kind;
};

/* Likewise for instructions, each of which lies at its moment_before(). If the query has no spans
 * of code, any will do. */
bool search_instructions(const struct history *history, const struct search *search,
                         const struct stretch *stretch, struct executed *found);

/* The first instruction from `position` on, or the last before it, of a thread or, if that is
 * NULL, of an address space or, if that is NULL too, of the trace. To find just where that is and
 * whose, trace_find_instruction() is quicker. */
bool history_instruction(struct history *history, const ff_image *space, const ff_thread *thread,
                         uint64_t position, bool backward, struct executed *found);

/* A cursor over `count` positions from `from`, which has at least what the threads of `space` did
 * there, and NULL on failure. It and its blocks last until the next excerpt or search, and block
 * ids mean nothing beyond it. Keep it short: a recording replays that part for it. */
ff_cursor *history_excerpt(struct history *history, const ff_image *space, uint64_t from,
                           uint64_t count, unsigned want);

static inline const ff_thread *history_thread(const struct history *history, uint32_t index)
{
    return ff_trace_thread(history->view->trace, index);
}
