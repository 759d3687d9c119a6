#include "model/state/examined.h"

#include "trace/order.h"
#include "util/order.h"

struct examined {
    ff_trace *trace;
    GHashTable *moments; /* from each space to an array of the moments of its events */
    GPtrArray *spaces;
};

struct examined *examined_new(ff_trace *trace)
{
    if (!trace_is_all_replayed(trace))
        return NULL;
    struct examined *examined = g_new(struct examined, 1);
    examined->trace = trace;
    examined->moments = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    examined->spaces = g_ptr_array_new();
    return examined;
}

void examined_free(struct examined *examined)
{
    if (!examined)
        return;
    g_hash_table_unref(examined->moments);
    g_ptr_array_unref(examined->spaces);
    g_free(examined);
}

void examined_note_event(struct examined *examined, const ff_batch *batch, moment when)
{
    void *space = (void *)image_space(batch->thread->image);
    GArray *moments = g_hash_table_lookup(examined->moments, space);
    if (!moments) {
        moments = g_array_new(FALSE, FALSE, sizeof(moment));
        g_hash_table_insert(examined->moments, space, moments);
        g_ptr_array_add(examined->spaces, space);
    }
    g_array_append_val(moments, when);
}

static const GArray *moments_of(const struct examined *examined, const ff_image *space)
{
    return g_hash_table_lookup(examined->moments, space);
}

struct log_place examined_place(const struct examined *examined, const ff_image *space, moment when)
{
    return (struct log_place){space, moment_position(when),
                              count_until(moments_of(examined, space), when)};
}

/* Of `wanted`, or of all if it is NULL: the spaces that may do something at those positions. */
static GPtrArray *spaces_at(const struct examined *examined, const ff_image *wanted, uint64_t from,
                            uint64_t end)
{
    GPtrArray *all = examined->spaces, *found = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++) {
        const ff_image *space = all->pdata[i];
        if (wanted && space != wanted)
            continue;
        const GArray *moments = moments_of(examined, space);
        guint events = count_until(moments, moment_before(end));
        const ff_thread *thread;
        uint64_t next = from;
        if (events > (from ? count_until(moments, moment_before(from)) : 0) ||
            (events &&
             trace_find_instruction(examined->trace, space, NULL, false, &next, &thread) &&
             next < end))
            g_ptr_array_add(found, (void *)space);
    }
    return found;
}

static void add_ranges(struct access_query *query, const GArray *spans)
{
    for (guint i = 0; spans && i < spans->len; i++) {
        struct span span = g_array_index(spans, struct span, i);
        bool is_full = query->range_count == MOST_EXAMINED_RANGES;
        typeof(*query->ranges) *range = &query->ranges[is_full ? 0 : query->range_count++];
        range->start = is_full ? MIN(range->start, span.start) : span.start;
        range->end = is_full ? MAX(range->end, span.end) : span.end;
    }
}

ff_status examined_find(const struct examined *examined, const struct query *query,
                        bool is_backward, uint64_t from, uint64_t end, uint64_t *found,
                        ff_error *error)
{
    const GArray *const *spans = query->spans;
    struct access_query asked = {from, end, is_backward, .wants_loads = spans[USE_READ] != NULL};
    add_ranges(&asked, spans[USE_WRITE]);
    add_ranges(&asked, spans[USE_READ] == spans[USE_WRITE] ? NULL : spans[USE_READ]);
    g_autoptr(GPtrArray) spaces = spaces_at(examined, query_space(query), from, end);
    ff_status status = FF_OK;
    *found = NO_ACCESS;
    for (guint i = 0; i < spaces->len && status == FF_OK; i++) {
        uint64_t position = NO_ACCESS;
        status = examine_accesses(examined->trace, spaces->pdata[i], &asked, &position, error);
        if (position != NO_ACCESS)
            *(is_backward ? &asked.from : &asked.end) = *found = position;
    }
    return status;
}

static int compare_moments(const void *left, const void *right)
{
    return compare_rising(*(const moment *)left, *(const moment *)right);
}

static ff_status add_excerpt(const struct examined *examined, const ff_image *space, uint64_t from,
                             uint64_t end, struct stretch *stretch, ff_error *error)
{
    ff_trace *excerpt;
    g_autoptr(ff_cursor) cursor = NULL;
    ff_status status =
        examine_excerpt(examined->trace, space, from, end, FF_LEVEL_FULL, &excerpt, error);
    if (status != FF_OK)
        return status;
    g_ptr_array_add(stretch->excerpts, excerpt);
    if ((status = ff_cursor_open(excerpt, FF_WANT_VALUES, &cursor, error)) != FF_OK)
        return status;
    ff_cursor_seek(cursor, from, end - from);
    return stretch_add(stretch, excerpt, cursor, moments_of(examined, space), error);
}

ff_status examined_fill(const struct examined *examined, const ff_image *space, uint64_t from,
                        uint64_t end, struct stretch *stretch, ff_error *error)
{
    g_autoptr(GPtrArray) spaces = spaces_at(examined, space, from, end);
    ff_status status = FF_OK;
    for (guint i = 0; i < spaces->len && status == FF_OK; i++)
        status = add_excerpt(examined, spaces->pdata[i], from, end, stretch, error);
    if (spaces->len > 1) {
        g_array_sort(stretch->facts, compare_moments);
        g_array_sort(stretch->passages, compare_moments);
    }
    return status;
}
