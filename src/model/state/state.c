/* state.c: a cache of recalled memory that survives short moves.
 *
 * What is known of a byte stays the same from one fact about it to the next. So a move only has to
 * forget the bytes that the facts on its way touch. */
#include "model/state/state.h"

#include "model/state/recall.h"

enum {
    PAGE = 4096,
    CACHED_PAGES = 509,
    LONGEST_SHORT_MOVE = 1 << 21, /* instructions */
};

#define ADDRESS_LIMIT (1ULL << 57)

struct cached_page {
    uint64_t number;
    bool used;
    uint8_t bytes[PAGE], states[PAGE];
};

ff_status state_open(const struct view *view, const ff_image *image, struct state **state,
                     ff_error *error)
{
    struct history *history;
    *state = NULL;
    ff_status status = history_open(view, &history, error);
    if (status != FF_OK)
        return status;
    *state = g_new(struct state, 1);
    **state = (struct state){
        .history = history,
        .program = program_new(view, image),
        .space = image_space(image),
        .pages = g_new0(struct cached_page, CACHED_PAGES),
    };
    return FF_OK;
}

void state_close(struct state *state)
{
    if (!state)
        return;
    register_window_free(state->window);
    program_free(state->program);
    history_close(state->history);
    g_free(state->pages);
    g_free(state);
}

static void forget_all(struct state *state)
{
    for (size_t i = 0; i < CACHED_PAGES; i++)
        if (state->pages[i].used)
            state->pages[i].used = false;
}

static void forget(struct state *state, struct span span)
{
    for (uint64_t address = span.start, size; address < span.end; address += size) {
        struct cached_page *page = &state->pages[address / PAGE % CACHED_PAGES];
        size = MIN(span.end - address, PAGE - address % PAGE);
        if (page->used && page->number == address / PAGE)
            memset(page->states + address % PAGE, BYTE_PENDING, size);
    }
}

static bool has_any_between(const GArray *marks, const struct search *way)
{
    return count_until(marks, way->after) != count_until(marks, way->until);
}

static bool is_short_move(const struct state *state, const struct search *way)
{
    const struct space_timeline *timeline = &state->history->timeline.spaces[state->space->index];
    return moment_position(way->until - way->after) <= LONGEST_SHORT_MOVE &&
           !has_any_between(timeline->maps, way) && !has_any_between(timeline->gaps, way);
}

void state_move(struct state *state, moment when)
{
    struct search way = {
        .after = MIN(state->now, when), .until = MAX(state->now, when), .everything = true};
    state->now = when;
    bool is_short = is_short_move(state, &way);
    for (const struct stretch *stretch;
         is_short && (stretch = history_next(state->history, &way));) {
        guint end = count_until(stretch->facts, way.until);
        for (guint i = count_until(stretch->facts, way.after); i < end; i++)
            forget(state, fact_span(&g_array_index(stretch->facts, struct fact, i)));
    }
    if (!is_short || !history_is_sound(state->history))
        forget_all(state);
}

void state_enter(struct state *state, const ff_image *space, moment when)
{
    state->space = space;
    state->now = when;
    forget_all(state);
}

static void read_in_page(struct state *state, uint64_t address, size_t size, uint8_t *bytes,
                         bool *known)
{
    struct cached_page *page = &state->pages[address / PAGE % CACHED_PAGES];
    if (!page->used || page->number != address / PAGE)
        memset(page->states, BYTE_PENDING, PAGE);
    page->number = address / PAGE;
    struct recall recall = {state->space,
                            state->now,
                            address,
                            size,
                            page->bytes + address % PAGE,
                            page->states + address % PAGE};
    bool lasting = recall_bytes(state->history, state->program, &recall);
    bool sound = history_is_sound(state->history);
    page->used = lasting && sound;
    memcpy(bytes, recall.bytes, size);
    for (size_t i = 0; i < size; i++)
        known[i] = sound && recall.states[i] == BYTE_KNOWN;
}

size_t state_read(struct state *state, uint64_t address, size_t size, uint8_t *bytes, bool *known)
{
    bool is_recorded = state->history->view->summary->level == FF_LEVEL_FULL;
    size_t leading = 0;
    for (size_t done = 0, part; done < size && (known || leading == done); done += part) {
        bool part_known[PAGE];
        part = MIN(size - done, PAGE - (address + done) % PAGE);
        if (is_recorded && address < ADDRESS_LIMIT)
            read_in_page(state, address + done, part, bytes + done, part_known);
        else
            memset(part_known, false, part);
        for (size_t i = 0; i < part && leading == done + i && part_known[i]; i++)
            leading++;
        if (known)
            memcpy(known + done, part_known, part);
    }
    return leading;
}
