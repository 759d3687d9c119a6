/* doubts.c: when bytes may have changed unseen, and who else can reach them. */
#include "model/space/space.h"

#include <sys/mman.h>

static bool is_named(const struct map_change *change, struct object_name name)
{
    return name.inode && change->object.inode == name.inode && change->object.device == name.device;
}

bool changes_share_object(const struct map_change *a, const struct map_change *b)
{
    return a == b || is_named(a, b->object);
}

bool origin_has_aliases(const struct spaces *spaces, struct origin origin)
{
    return origin_is(origin, FF_MAP_SHARED) ||
           (origin_is(origin, FF_MAP_FILE) &&
            g_hash_table_contains(spaces->shared_objects, &origin.change->object));
}

bool origin_is_confined(const struct spaces *spaces, struct origin origin)
{
    const char *path = origin.change->path;
    if (spaces_are_partial(spaces))
        return false;
    if (g_str_has_prefix(path, "/memfd:"))
        return spaces->makes_memory_files && !spaces->sends_descriptors;
    return origin.change->is_nameless;
}

/* Whether an incident's span bears on the question. With `cuts`, that is about the first byte. */
static bool bears_on(struct span other, struct span *span, bool cuts)
{
    if (!spans_overlap(other, *span))
        return false;
    if (!cuts)
        return true;
    span->end = MIN(span->end, other.start > span->start ? other.start : other.end);
    return other.start <= span->start;
}

/* A call that may have written anywhere still could not write to read-only pages. */
static bool is_spared(const struct spaces *spaces, const struct doubt *doubt, struct spot *spot,
                      bool cuts)
{
    if (doubt->at.span.start || doubt->cause == DOUBT_GAP || doubt->cause == DOUBT_PROCESS)
        return false;
    struct spot then = {spot->space, doubt->at.when, spot->span};
    int protection = spot_protection(spaces, &then);
    if (protection == UNKNOWN_PROTECTION || protection & PROT_WRITE)
        return false;
    if (cuts)
        spot->span = then.span;
    return then.span.end == spot->span.end;
}

/* A process is told by events of their own what its calls did to its private copies. */
static const struct doubt *last_object_change(const struct spaces *spaces, struct spot *spot,
                                              moment after, bool cuts)
{
    const GArray *changes = spaces->object_changes;
    guint low = count_until(changes, after), high = count_until(changes, spot->when);
    struct spot first = *spot;
    struct origin origin = low < high ? spot_origin(spaces, &first) : (struct origin){0};
    if (cuts)
        spot->span = first.span;
    while (origin.change && low < high) {
        const struct doubt *doubt = &g_array_index(changes, struct doubt, --high);
        if (is_named(origin.change, doubt->object) &&
            spans_overlap(doubt->at.span, span_at(origin.offset, span_size(spot->span))) &&
            (origin_is(origin, FF_MAP_SHARED) ||
             image_space(doubt->at.thread->image) != spot->space))
            return doubt;
    }
    return NULL;
}

const struct doubt *spot_last_doubt(const struct spaces *spaces, struct spot *spot, moment after,
                                    bool cuts)
{
    const GArray *doubts = space_of(spaces, spot->space)->doubts;
    const struct doubt *of_object = last_object_change(spaces, spot, after, cuts);
    guint low = count_until(doubts, of_object ? of_object->at.when : after);
    for (guint i = count_until(doubts, spot->when); i-- > low;) {
        const struct doubt *doubt = &g_array_index(doubts, struct doubt, i);
        if (bears_on(doubt->at.span, &spot->span, cuts) && !is_spared(spaces, doubt, spot, cuts))
            return doubt;
    }
    return of_object;
}

moment spot_next_upset(const struct spaces *spaces, const struct spot *spot)
{
    const struct space *space = space_of(spaces, spot->space);
    const GArray *const lists[] = {space->doubts, space->changes, space->transfers};
    struct spot later = {spot->space, MOMENT_NEVER, spot->span};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        const struct incident *next =
            incident_overlapping(lists[i], spot->when, later.when, spot->span, false);
        later.when = next ? next->when - 1 : later.when;
    }
    for (const struct doubt *doubt;
         (doubt = last_object_change(spaces, &later, spot->when, false));)
        later.when = doubt->at.when - 1;
    return later.when == MOMENT_NEVER ? MOMENT_NEVER : later.when + 1;
}

bool spot_may_be_patched(const struct spaces *spaces, struct spot spot, moment since)
{
    do {
        const struct space *space = space_of(spaces, spot.space);
        const struct protection *set;
        for (moment after = since;
             (set = incident_overlapping(space->protections, after, spot.when, spot.span, false));
             after = set->at.when)
            if (set->protection & PROT_WRITE)
                return true;
        if (any_span_overlaps(space->patches, spot.span))
            return true;
    } while (spot_to_parent(spaces, &spot));
    return false;
}

const struct doubt *spot_transfer(const struct spaces *spaces, struct spot *spot, bool cuts)
{
    const GArray *transfers = space_of(spaces, spot->space)->transfers;
    for (guint i = count_until(transfers, spot->when); i-- > 0;) {
        const struct doubt *transfer = &g_array_index(transfers, struct doubt, i);
        if (transfer->until > spot->when && bears_on(transfer->at.span, &spot->span, cuts))
            return transfer;
    }
    return NULL;
}
