/* recall.c: a byte holds what the last fact about it says, or else what its mapping began with.
 *
 * Nothing is carried over a doubt or a change of mapping. Where that leaves a byte unknown, the
 * next load of it tells, if no write comes first. Where something outside the trace can write, a
 * value that the next load contradicts is dropped. */
#include "model/state/recall.h"

#include "model/state/mapped_file.h"

#include <elf.h>

enum {
    CLOCK_PAGES = 16,
    /* In a whole trace, an unknown byte is mostly one that nothing ever touches. A debugger reads
     * many such, and must not wait for a search to the end. */
    LOOK_AHEAD = 1000000,
};

static size_t size_of(const struct recall *recall)
{
    return span_size(recall->at.span);
}

static void pending_spans(const struct recall *recall, GArray *spans)
{
    g_array_set_size(spans, 0);
    for (size_t i = 0; i < size_of(recall); i++) {
        size_t start = i;
        while (i < size_of(recall) && recall->states[i] == BYTE_PENDING)
            i++;
        struct span span = span_at(recall->at.span.start + start, i - start);
        if (i > start)
            g_array_append_val(spans, span);
    }
}

/* `bytes` is NULL to make them unavailable. Returns how many were pending. */
static size_t settle(const struct recall *recall, struct span span, const uint8_t *bytes)
{
    struct span common = span_common(span, recall->at.span);
    size_t settled = 0;
    for (uint64_t address = common.start; address < common.end; address++) {
        size_t i = address - recall->at.span.start;
        if (recall->states[i] != BYTE_PENDING)
            continue;
        recall->states[i] = bytes ? BYTE_KNOWN : BYTE_UNAVAILABLE;
        recall->bytes[i] = bytes ? bytes[address - span.start] : 0;
        settled++;
    }
    return settled;
}

static size_t count_pending(const struct recall *recall)
{
    size_t count = 0;
    for (size_t i = 0; i < size_of(recall); i++)
        count += recall->states[i] == BYTE_PENDING;
    return count;
}

/* Returns as settle_from_facts() does. */
static bool settle_from_stretch(const struct history *history, const struct recall *recall,
                                const struct search *search, const struct stretch *stretch)
{
    const GArray *spans = search->query.spans[USE_READ];
    struct span hull = {g_array_index(spans, struct span, 0).start,
                        g_array_index(spans, struct span, spans->len - 1).end};
    guint low = count_until(stretch->facts, search->after);
    guint high = count_until(stretch->facts, search->until);
    for (size_t pending = count_pending(recall); pending && low < high;) {
        guint i = search->backward ? --high : low++;
        const struct fact *fact = &g_array_index(stretch->facts, struct fact, i);
        if (!spans_overlap(fact_span(fact), hull) ||
            !query_wants_thread(&search->query, history_thread(history, fact->thread)))
            continue;
        if (fact->kind == FACT_UNDESCRIBED)
            return false;
        bool tells = search->backward || fact->kind == FACT_LOAD;
        pending -= settle(recall, fact_span(fact), tells ? fact_bytes(stretch, fact) : NULL);
    }
    return true;
}

/* Settles each pending byte by the fact about it that is nearest on the way to `limit`. Returns
 * false if an undescribed instruction bars the way. */
static bool settle_from_facts(struct history *history, const struct recall *recall, moment limit)
{
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(struct span));
    struct search search = {
        .query = {.space = recall->at.space, .spans = {[USE_READ] = spans, [USE_WRITE] = spans}},
        .after = MIN(limit, recall->at.when),
        .until = MAX(limit, recall->at.when),
        .backward = limit < recall->at.when,
    };
    const struct stretch *stretch;
    for (pending_spans(recall, spans); spans->len && (stretch = history_next(history, &search));
         pending_spans(recall, spans))
        if (!settle_from_stretch(history, recall, &search, stretch))
            return false;
    return true;
}

static void settle_from_change(const struct spaces *spaces, const struct recall *recall,
                               const struct map_change *change)
{
    uint8_t bytes[SPACE_PAGE] = {0};
    struct span span = recall->at.span;
    if (change->content == FF_MAP_ZERO)
        settle(recall, span, bytes);
    if (change->content == FF_MAP_FILE && count_pending(recall))
        settle(recall, span_at(span.start, mapped_file_read(spaces, change, span, bytes)), bytes);
}

/* Follows the first bytes of `past` back through parents and moves, for as long as they share
 * their fate. Shortens `past` to those. Returns false if a later load may yet tell more. */
static bool settle_from_past(struct history *history, struct recall *past)
{
    const struct spaces *spaces = history->spaces;
    struct spot *at = &past->at;
    while (!spot_transfer(spaces, at, true)) {
        const struct map_change *change =
            incident_covering(space_of(spaces, at->space)->changes, at->when, &at->span);
        moment changed = change ? change->at.when : 0;
        const struct doubt *doubt = spot_last_doubt(spaces, at, changed, true);
        if (!settle_from_facts(history, past, doubt ? doubt->at.when : changed) || doubt)
            return false;
        if (!change) {
            if (!spot_to_parent(spaces, at))
                return false;
        } else if (change->kind == CHANGE_MOVED) {
            uint64_t from = change->offset + (at->span.start - change->at.span.start);
            if (from > FF_ALL_MEMORY)
                return false;
            *at = (struct spot){at->space, changed - 1, span_at(from, size_of(past))};
        } else {
            settle_from_change(spaces, past, change);
            return change->kind == CHANGE_UNMAPPED;
        }
    }
    return false;
}

/* The last moment at which a load still shows what the bytes hold now. */
static moment horizon(const struct spaces *spaces, const struct spot *spot)
{
    moment limit = spot_next_upset(spaces, spot) - 1;
    if (spaces_are_partial(spaces))
        return limit;
    return MIN(limit, moment_after(moment_position(spot->when) + LOOK_AHEAD));
}

static void drop_contradicted(struct history *history, const struct recall *recall)
{
    uint8_t bytes[SPACE_PAGE] = {0}, states[SPACE_PAGE] = {BYTE_PENDING};
    struct recall later = {recall->at, bytes, states};
    settle_from_facts(history, &later, horizon(history->spaces, &recall->at));
    for (size_t i = 0; i < size_of(recall); i++)
        if (states[i] == BYTE_KNOWN && recall->states[i] == BYTE_KNOWN &&
            bytes[i] != recall->bytes[i])
            recall->states[i] = BYTE_UNAVAILABLE;
}

/* Others can change it at any time, so only the instructions on either side count. */
static void settle_volatile(struct history *history, const struct recall *recall)
{
    uint64_t position = moment_position(recall->at.when);
    moment since = position ? moment_before(position - 1) : 0;
    struct spot earlier = {recall->at.space, since, recall->at.span};
    if (spot_next_upset(history->spaces, &earlier) > recall->at.when)
        settle_from_facts(history, recall, since);
    settle_from_facts(history, recall,
                      MIN(moment_after(position), horizon(history->spaces, &recall->at)));
}

/* The kernel keeps changing the pages below the vDSO, and no event announces them. */
static bool is_clock_data(const struct spot *spot)
{
    uint64_t vdso = image_auxv(spot->space, AT_SYSINFO_EHDR);
    return spot->span.start < vdso && vdso - spot->span.start <= CLOCK_PAGES * SPACE_PAGE;
}

/* Settles the first bytes of `part`, and shortens it to those. Returns as recall_bytes() does. */
static bool settle_part(struct history *history, const struct modules *modules, struct recall *part)
{
    const struct spaces *spaces = history->spaces;
    struct origin origin = spot_origin(spaces, &part->at);
    uint8_t constants[SPACE_PAGE];
    size_t size = mapped_file_read_constant(spaces, modules, part->at, constants);
    settle(part, span_at(part->at.span.start, size), constants);
    if (!count_pending(part))
        return true;
    if (spot_transfer(spaces, &part->at, true) ||
        (origin.change ? origin_has_aliases(spaces, origin) : is_clock_data(&part->at))) {
        settle_volatile(history, part);
        return false;
    }
    struct recall past = *part;
    bool is_final = settle_from_past(history, &past);
    part->at.span.end = part->at.span.start + size_of(&past);
    if (spaces_are_partial(spaces) &&
        (!origin.change || space_of(spaces, part->at.space)->threads > 1))
        drop_contradicted(history, part);
    if (!is_final && count_pending(part))
        settle_from_facts(history, part, horizon(spaces, &part->at));
    return true;
}

bool recall_from_decoded(struct history *history, const struct recall *recall)
{
    struct spot now = recall->at, earlier = now;
    earlier.when = history_decoded_since(history, now.space, now.when);
    struct origin origin = spot_origin(history->spaces, &now);
    return earlier.when != MOMENT_NEVER && origin.change && now.span.end == recall->at.span.end &&
           !origin_has_aliases(history->spaces, origin) &&
           spot_next_upset(history->spaces, &earlier) > now.when &&
           settle_from_facts(history, recall, earlier.when) && !count_pending(recall);
}

bool recall_bytes(struct history *history, const struct modules *modules,
                  const struct recall *recall)
{
    bool lasting = true;
    size_t size = size_of(recall), offset = 0;
    for (const uint8_t *pending;
         (pending = memchr(recall->states + offset, BYTE_PENDING, size - offset));) {
        offset = (size_t)(pending - recall->states);
        struct recall part = {recall->at, recall->bytes + offset, recall->states + offset};
        part.at.span.start += offset;
        lasting &= settle_part(history, modules, &part);
        settle(&part, part.at.span, NULL);
        offset += size_of(&part);
    }
    return lasting;
}
