/* state_memory.c: a cache of recalled memory that survives short moves.
 *
 * What is known of a byte stays the same from one fact about it to the next. So a move only has to
 * forget the bytes that the facts on its way touch. */
#include "model/state/examined.h"
#include "model/state/recall.h"
#include "model/state/state.h"
#include "util/fail.h"

#include <inttypes.h>

enum {
    CACHED_PAGES = 509,
    LONGEST_SHORT_MOVE = 1 << 21, /* instructions */
};

#define ADDRESS_LIMIT (1ULL << 57)

struct memory_cache {
    const ff_image *space;
    moment when;
    bool used[CACHED_PAGES];
    struct cached_page {
        uint64_t number;
        uint8_t bytes[SPACE_PAGE], states[SPACE_PAGE];
    } pages[CACHED_PAGES];
};

static void forget(struct memory_cache *cache, struct span span)
{
    if (span_size(span) > CACHED_PAGES * SPACE_PAGE) {
        memset(cache->used, false, sizeof cache->used);
        return;
    }
    for (uint64_t address = span.start, size; address < span.end; address += size) {
        size_t index = address / SPACE_PAGE % CACHED_PAGES;
        size = MIN(span.end - address, SPACE_PAGE - address % SPACE_PAGE);
        if (cache->used[index] && cache->pages[index].number == address / SPACE_PAGE)
            memset(cache->pages[index].states + address % SPACE_PAGE, BYTE_PENDING, size);
    }
}

static bool is_short_move(const struct spaces *spaces, const ff_image *space,
                          const struct search *way)
{
    const struct space *own = space_of(spaces, space);
    const GArray *const upsets[] = {own->changes, own->doubts, own->transfers,
                                    spaces->object_changes};
    for (size_t i = 0; i < G_N_ELEMENTS(upsets); i++)
        if (count_until(upsets[i], way->after) != count_until(upsets[i], way->until))
            return false;
    return moment_position(way->until - way->after) <= LONGEST_SHORT_MOVE;
}

static void move_cache(struct history *history, struct memory_cache *cache, struct spot to)
{
    struct search way = {
        .after = MIN(cache->when, to.when), .until = MAX(cache->when, to.when), .everything = true};
    bool is_short = cache->space == to.space && !history->examined &&
                    is_short_move(history->spaces, to.space, &way);
    cache->space = to.space;
    cache->when = to.when;
    for (const struct stretch *stretch; is_short && (stretch = history_next(history, &way));) {
        guint end = count_until(stretch->facts, way.until);
        for (guint i = count_until(stretch->facts, way.after); i < end; i++)
            forget(cache, fact_span(&g_array_index(stretch->facts, struct fact, i)));
    }
    if (!is_short || !history_is_sound(history))
        forget(cache, SPAN_OF_ALL);
}

/* A replay empties the place that pages move from at once, and a trace only with its next event. */
static moment moment_in_replay(const struct spaces *spaces, struct spot spot)
{
    const GArray *changes = space_of(spaces, spot.space)->changes;
    guint count = count_until(changes, spot.when);
    const struct map_change *last =
        count ? &g_array_index(changes, struct map_change, count - 1) : NULL;
    bool has_left = last && last->kind == CHANGE_MOVED &&
                    span_has(span_at(last->offset, span_size(last->at.span)), spot.span.start);
    return has_left ? last->at.when - 1 : spot.when;
}

/* Leaves the page as it is if the replay does not have it truly. */
static void read_from_replay(struct history *history, struct spot spot, struct cached_page *page)
{
    struct examined_page replayed;
    ff_error error;
    ff_status status = examine_page(
        history->view->trace,
        examined_place(history->examined, spot.space, moment_in_replay(history->spaces, spot)),
        page->number * SPACE_PAGE, &replayed, &error);
    if (!history_check(history, status, &error) || replayed.kind == PAGE_SHADOWED)
        return;
    memcpy(page->bytes, replayed.bytes, SPACE_PAGE);
    memset(page->states, replayed.kind == PAGE_TRUE ? BYTE_KNOWN : BYTE_UNAVAILABLE, SPACE_PAGE);
}

static void read_in_page(ff_state *state, struct spot spot, uint8_t *bytes, bool *known)
{
    struct memory_cache *cache = state->cache;
    uint64_t number = spot.span.start / SPACE_PAGE, offset = spot.span.start % SPACE_PAGE;
    struct cached_page *page = &cache->pages[number % CACHED_PAGES];
    if (!cache->used[number % CACHED_PAGES] || page->number != number)
        memset(page->states, BYTE_PENDING, SPACE_PAGE);
    page->number = number;
    struct recall recall = {spot, page->bytes + offset, page->states + offset};
    if (state->history->examined && memchr(recall.states, BYTE_PENDING, span_size(spot.span)) &&
        !recall_from_decoded(state->history, &recall))
        read_from_replay(state->history, spot, page);
    bool lasting = recall_bytes(state->history, state->modules, &recall);
    bool sound = history_is_sound(state->history);
    cache->used[number % CACHED_PAGES] = lasting && sound;
    if (!sound)
        return;
    size_t size = span_size(spot.span);
    memcpy(bytes, recall.bytes, size);
    for (size_t i = 0; i < size; i++)
        known[i] = recall.states[i] == BYTE_KNOWN;
}

size_t state_read_at(ff_state *state, struct spot spot, uint8_t *bytes, bool *known)
{
    if (state->history->level != FF_LEVEL_FULL || spot.span.start >= ADDRESS_LIMIT)
        return 0;
    if (!state->cache)
        state->cache = g_new0(struct memory_cache, 1);
    if (state->cache->space != spot.space || state->cache->when != spot.when)
        move_cache(state->history, state->cache, spot);
    size_t leading = 0, size = span_size(spot.span);
    for (size_t done = 0, part; done < size && (known || leading == done); done += part) {
        bool part_known[SPACE_PAGE] = {false};
        uint64_t address = spot.span.start + done;
        part = MIN(size - done, SPACE_PAGE - address % SPACE_PAGE);
        read_in_page(state, (struct spot){spot.space, spot.when, span_at(address, part)},
                     bytes + done, part_known);
        const bool *unknown = memchr(part_known, false, part);
        if (leading == done)
            leading += unknown ? (size_t)(unknown - part_known) : part;
        if (known)
            memcpy(known + done, part_known, part);
    }
    return leading;
}

bool state_is_unmapped(const ff_state *state, uint64_t address)
{
    const struct spaces *spaces = state->history->spaces;
    struct spot spot = state_spot(state, span_at(address, 1));
    return !spaces_are_partial(spaces) && !origin_is_mapped(spot_origin(spaces, &spot));
}

static const char *why_unavailable(const ff_state *state, uint64_t address)
{
    const struct spaces *spaces = state->history->spaces;
    struct spot spot = state_spot(state, span_at(address, 1));
    struct origin origin = spot_origin(spaces, &spot);
    if (state->history->level != FF_LEVEL_FULL)
        return "values need a trace recorded with --level full";
    if (origin_is(origin, FF_MAP_NOTHING))
        return "it is not mapped";
    if (origin_has_aliases(spaces, origin))
        return "it is shared, so others can change it at any time";
    if (spot_transfer(spaces, &spot, false))
        return "asynchronous I/O can change it at any time";
    return "the trace does not hold it";
}

ff_status ff_state_read(ff_state *state, uint64_t address, size_t size, void *bytes, bool *known,
                        ff_error *error)
{
    if (known)
        memset(known, false, size);
    size_t leading = state_read_at(state, state_spot(state, span_at(address, size)), bytes, known);
    if (leading == size)
        return history_status(state->history, error);
    return state_lacks(state, error, "the byte at 0x%" PRIx64 " is unavailable: %s",
                       address + leading, why_unavailable(state, address + leading));
}
