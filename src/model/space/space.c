/* space.c: hold the spaces, and look up what lay at an address at a moment. */
#include "model/space/space.h"
#include "symbols/segments.h"
#include "trace/inputs.h"

static gboolean objects_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct object_name)) == 0;
}

static guint object_hash(const void *object)
{
    return (guint)((const struct object_name *)object)->inode;
}

struct spaces *spaces_new(const struct view *view)
{
    struct spaces *spaces = g_new(struct spaces, 1);
    *spaces = (struct spaces){
        .view = view,
        .paths = g_string_chunk_new(SPACE_PAGE),
        .segments = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)segments_close),
        .shared_objects = g_hash_table_new_full(object_hash, objects_equal, g_free, NULL),
    };
    for (const ff_image *image; (image = ff_trace_image(view->trace, spaces->count));
         spaces->count++)
        spaces->sends_descriptors |= *image->untraced != 0;
    spaces->all = g_new0(struct space, spaces->count + 1);
    const ff_thread *thread;
    for (uint32_t i = 0; (thread = ff_trace_thread(view->trace, i)); i++)
        spaces->all[image_space(thread->image)->index].threads++;
    return spaces;
}

ff_status spaces_load(const struct view *view, event_listener *listen, void *context,
                      struct spaces **spaces, ff_error *error)
{
    struct space_loader *loader = space_loader_new(view, listen != NULL);
    g_autoptr(ff_cursor) cursor = NULL;
    const ff_batch *batch;
    ff_status status = ff_cursor_open(view->trace, FF_WANT_EVENTS_ONLY | WANT_LOG, &cursor, error);
    while (status == FF_OK && (status = ff_cursor_next(cursor, &batch, error)) == FF_OK) {
        moment when = batch->event ? space_loader_add(loader, batch) : 0;
        if (when && listen)
            listen(context, batch, when);
    }
    *spaces = space_loader_finish(loader);
    if (status == FF_END)
        return FF_OK;
    g_clear_pointer(spaces, spaces_free);
    return status;
}

void spaces_free(struct spaces *spaces)
{
    if (!spaces)
        return;
    for (struct space *space = spaces->all; space < spaces->all + spaces->count; space++) {
        g_clear_pointer(&space->changes, g_array_unref);
        g_clear_pointer(&space->protections, g_array_unref);
        g_clear_pointer(&space->doubts, g_array_unref);
        g_clear_pointer(&space->patches, g_array_unref);
        g_clear_pointer(&space->transfers, g_array_unref);
    }
    g_free(spaces->all);
    g_clear_pointer(&spaces->object_changes, g_array_unref);
    g_string_chunk_free(spaces->paths);
    g_hash_table_unref(spaces->segments);
    g_hash_table_unref(spaces->shared_objects);
    g_free(spaces);
}

bool spaces_are_partial(const struct spaces *spaces)
{
    const ff_summary *summary = spaces->view->summary;
    return *summary->region || summary->dropped_instructions;
}

bool spot_to_parent(const struct spaces *spaces, struct spot *spot)
{
    moment forked = space_of(spaces, spot->space)->forked;
    if (!forked)
        return false;
    spot->space = image_space(spot->space->parent);
    spot->when = forked;
    return true;
}

static const struct incident *incident_at(const GArray *incidents, guint index)
{
    size_t size = g_array_get_element_size((GArray *)incidents);
    return (const struct incident *)(incidents->data + index * size);
}

const void *incident_covering(const GArray *incidents, moment when, struct span *span)
{
    for (guint i = count_until(incidents, when); i-- > 0;) {
        const struct incident *incident = incident_at(incidents, i);
        if (incident->span.start > span->start) {
            span->end = MIN(span->end, incident->span.start);
        } else if (incident->span.end > span->start) {
            span->end = MIN(span->end, incident->span.end);
            return incident;
        }
    }
    return NULL;
}

const void *incident_overlapping(const GArray *incidents, moment after, moment until,
                                 struct span span, bool last)
{
    guint low = count_until(incidents, after), high = count_until(incidents, until);
    while (low < high) {
        const struct incident *incident = incident_at(incidents, last ? --high : low++);
        if (spans_overlap(incident->span, span))
            return incident;
    }
    return NULL;
}

/* Takes `past` back to the change that mapped or unmapped it. `protection`, if set, gets the newest
 * that mprotect gave it on the way, and is left alone if there is none. */
static const struct map_change *trace_back(const struct spaces *spaces, struct spot *past,
                                           const struct protection **protection)
{
    for (;;) {
        const struct space *space = space_of(spaces, past->space);
        const struct map_change *change =
            incident_covering(space->changes, past->when, &past->span);
        if (protection && !*protection) {
            const struct protection *set =
                incident_covering(space->protections, past->when, &past->span);
            *protection = set && (!change || set->at.when > change->at.when) ? set : NULL;
        }
        if (!change) {
            if (!spot_to_parent(spaces, past))
                return NULL;
            continue;
        }
        if (change->kind == CHANGE_MAPPED || change->kind == CHANGE_UNMAPPED)
            return change;
        if (change->kind == CHANGE_MOVED)
            past->span = span_at(change->offset + (past->span.start - change->at.span.start),
                                 span_size(past->span));
        past->when = change->at.when - 1;
    }
}

/* Never to nothing, so that those who go through a range piece by piece always get on. */
static void cut_like(struct spot *spot, const struct spot *past)
{
    spot->span.end = spot->span.start + MAX(span_size(past->span), 1);
}

struct origin spot_origin(const struct spaces *spaces, struct spot *spot)
{
    struct spot past = *spot;
    const struct map_change *change = trace_back(spaces, &past, NULL);
    cut_like(spot, &past);
    return (struct origin){change,
                           change ? change->offset + past.span.start - change->at.span.start : 0};
}

int spot_protection(const struct spaces *spaces, struct spot *spot)
{
    struct spot past = *spot;
    const struct protection *set = NULL;
    const struct map_change *change = trace_back(spaces, &past, &set);
    cut_like(spot, &past);
    return set ? set->protection : change ? change->protection : UNKNOWN_PROTECTION;
}
