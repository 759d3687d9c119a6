#include "replay/log_walk.h"

#include "util/fail.h"

#define MOST_CACHED_PIECES 512 /* the libraries that every process of a tree loads */

struct walk {
    ff_trace *trace;
    const char *name;
    struct survey *survey;
    const struct log_sink *sink;
    struct code_selection selection;
    GHashTable *pieces;         /* of kept files, decompressed */
    struct logged_space *space; /* of the slice under way, or NULL if that is passed over */
    uint64_t order, position;
    ff_status status;
    ff_error *error;
};

static void malformed(struct walk *walk, const char *what)
{
    if (walk->status == FF_OK)
        walk->status = FAIL(walk->error, FF_ERR_CORRUPT,
                            "%s: its log is damaged at position %" G_GUINT64_FORMAT ": %s",
                            walk->name, walk->position, what);
}

static void send(struct walk *walk, const struct feed_event *event, const void *data)
{
    walk->sink->take(walk->sink->context, event, data);
}

static void free_piece(void *piece)
{
    buffer_free(piece);
    g_free(piece);
}

static const struct buffer *read_piece(struct walk *walk, uint64_t id, uint64_t piece)
{
    void *key = GSIZE_TO_POINTER(input_mix(id, piece));
    struct buffer *bytes = g_hash_table_lookup(walk->pieces, key);
    if (bytes)
        return bytes;
    if (g_hash_table_size(walk->pieces) == MOST_CACHED_PIECES)
        g_hash_table_remove_all(walk->pieces);
    bytes = g_new0(struct buffer, 1);
    g_hash_table_insert(walk->pieces, key, bytes);
    walk->status = trace_read_kept(walk->trace, id, piece, bytes, walk->error);
    return bytes;
}

/* The replayer has no files, so it is sent the bytes. */
static void send_file(struct walk *walk, struct feed_event event)
{
    uint64_t left = event.fields[1], id = event.fields[2], offset = event.fields[3];
    event.type = INPUT_BYTES;
    while (left && walk->status == FF_OK) {
        const struct buffer *bytes = read_piece(walk, id, offset / KEPT_PIECE_SIZE);
        size_t within = offset % KEPT_PIECE_SIZE;
        if (within >= bytes->size) {
            malformed(walk, "a mapping reaches past the end of a kept file");
            return;
        }
        event.data_size = MIN(MIN(left, bytes->size - within), FEED_MAX_DATA);
        send(walk, &event, bytes->data + within);
        event.gap = 0;
        event.fields[0] += event.data_size;
        offset += event.data_size;
        left -= event.data_size;
    }
}

static void send_code(struct walk *walk, struct feed_event event)
{
    static struct mapping_reply reply;
    reply.entry_count = reply.is_selected_module = 0;
    const ff_mapping *original =
        event.fields[4] ? ff_trace_mapping(walk->trace, (uint32_t)event.fields[4] - 1) : NULL;
    if (event.fields[4] && !original) {
        malformed(walk, "it names a mapping that the trace lacks");
        return;
    }
    if (original) {
        ff_mapping placed = *original;
        placed.start = event.fields[0];
        placed.end = event.fields[1];
        placed.bias += placed.start - original->start;
        selection_reply(&walk->selection, &placed, &reply);
        event.fields[FEED_CODE_ORIGINAL_START] = original->start;
    }
    event.fields[FEED_CODE_IS_SELECTED] = reply.is_selected_module;
    event.data_size = reply.entry_count * sizeof *reply.entries;
    send(walk, &event, reply.entries);
}

/* A program may unmap far more than it had, and the replayer's own memory lies in between. */
static void send_unmapping(struct walk *walk, struct feed_event event)
{
    const GArray *ranges = walk->space->founder->ranges;
    uint64_t start = event.fields[0], end = start + event.fields[1];
    event.type = FEED_UNMAP;
    event.data_size = event.gap = 0;
    for (guint i = 0; i < ranges->len; i++) {
        struct range range = g_array_index(ranges, struct range, i);
        if (range.end <= start || range.start >= end)
            continue;
        event.fields[0] = MAX(range.start, start);
        event.fields[1] = MIN(range.end, end) - event.fields[0];
        send(walk, &event, NULL);
    }
}

static void fork_space(struct walk *walk, uint64_t token)
{
    struct logged_space *child = g_hash_table_lookup(walk->survey->forked, GSIZE_TO_POINTER(token));
    if (!child || child->has_begun || child->founder == child)
        return;
    child->has_begun = true;
    walk->sink->fork(walk->sink->context, child);
    if (walk->space->is_over)
        walk->space = NULL;
}

static void end_space(struct walk *walk, struct logged_space *space)
{
    space->is_over = true;
    walk->sink->end(walk->sink->context, space);
}

/* In a file that is cut short, another thread's chunk may be missing from before this turn. */
static void check_turn(struct walk *walk, uint64_t turn)
{
    if (turn == ++walk->space->turns)
        return;
    if (!ff_trace_summary(walk->trace)->damaged)
        malformed(walk, "a turn is missing");
    end_space(walk, walk->space);
    walk->space = NULL;
}

static void feed_event(struct walk *walk, const ff_batch *batch)
{
    const ff_event *logged = batch->event;
    struct feed_event event = {.type = logged->type,
                               .data_size = logged->data_size,
                               .thread = batch->thread->index,
                               .cpu = logged->cpu,
                               .gap = batch->position - walk->position,
                               .time = logged->time,
                               .order = walk->order,
                               .position = batch->position};
    memcpy(event.fields, logged->fields, sizeof event.fields);
    if (event.gap > INPUT_LONGEST_GAP || logged->data_size > FEED_MAX_DATA) {
        malformed(walk, "an event is past the limits");
        return;
    }
    if (event.type == INPUT_TURN) {
        check_turn(walk, event.fields[0]);
        return;
    }
    walk->position = batch->position;
    if (event.type == INPUT_START)
        event.fields[FEED_START_IMAGE] = batch->thread->image->index;
    if (event.type == INPUT_FILE)
        send_file(walk, event);
    else if (event.type == INPUT_CODE)
        send_code(walk, event);
    else if (event.type == INPUT_FORK)
        fork_space(walk, event.fields[0]);
    else
        send(walk, &event, logged->data);
    if (event.type == FF_EVENT_MAP && logged->map.content == FF_MAP_NOTHING)
        send_unmapping(walk, event);
}

static void enter_slice(struct walk *walk, const ff_batch *batch)
{
    struct logged_space *space = survey_space_of(walk->survey, batch->thread);
    if (walk->space && walk->order == walk->space->last_order)
        end_space(walk, walk->space);
    walk->order = batch->event->fields[0];
    walk->position = batch->position;
    bool is_replayed = !space->is_over && walk->order <= space->last_order;
    walk->space =
        is_replayed && walk->sink->enter(walk->sink->context, space, batch) ? space : NULL;
}

ff_status log_walk(ff_trace *trace, const char *name, struct survey *survey,
                   struct recorder *recorder, const struct log_sink *sink, ff_error *error)
{
    g_autoptr(GHashTable) pieces = g_hash_table_new_full(NULL, NULL, NULL, free_piece);
    struct walk walk = {trace,  name,          survey, sink, {.trace = trace, .recorder = recorder},
                        pieces, .error = error};
    ff_cursor *cursor;
    const ff_batch *batch;
    walk.status = ff_cursor_open(trace, FF_WANT_EVENTS_ONLY | WANT_INPUTS, &cursor, error);
    while (walk.status == FF_OK && sink->wants_more(sink->context, walk.position) &&
           (walk.status = ff_cursor_next(cursor, &batch, error)) == FF_OK) {
        if ((unsigned)batch->event->type == EVENT_SLICE)
            enter_slice(&walk, batch);
        else if (walk.space)
            feed_event(&walk, batch);
    }
    ff_cursor_close(cursor);
    selection_free(&walk.selection);
    return walk.status == FF_END ? FF_OK : walk.status;
}
