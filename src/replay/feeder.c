#include "replay/feeder.h"

#include "replay/replayers.h"
#include "replay/selection.h"

#define MOST_CACHED_PIECES 512 /* the libraries that every process of a tree loads */
#define PROGRESS_STEP ((uint64_t)1 << 24)

struct feeder {
    ff_trace *trace;
    const struct feed_options *options;
    struct survey survey;
    struct replayers *replayers;
    struct code_selection selection;
    GHashTable *pieces;  /* of kept files, decompressed */
    struct space *space; /* of the slice under way, or NULL if that is not replayed */
    uint64_t order, position, reported;
};

static void malformed(struct feeder *feeder, const char *what)
{
    replayers_fail(feeder->replayers, FF_ERR_CORRUPT,
                   "%s: its log is damaged at position %" G_GUINT64_FORMAT ": %s",
                   feeder->options->name, feeder->position, what);
}

static void send(struct feeder *feeder, const struct feed_event *event, const void *data)
{
    replayer_send(feeder->replayers, feeder->space->replayer, event, data);
}

static void free_piece(void *piece)
{
    buffer_free(piece);
    g_free(piece);
}

static const struct buffer *read_piece(struct feeder *feeder, uint64_t id, uint64_t piece)
{
    void *key = GSIZE_TO_POINTER(input_mix(id, piece));
    struct buffer *bytes = g_hash_table_lookup(feeder->pieces, key);
    if (bytes)
        return bytes;
    if (g_hash_table_size(feeder->pieces) == MOST_CACHED_PIECES)
        g_hash_table_remove_all(feeder->pieces);
    bytes = g_new0(struct buffer, 1);
    g_hash_table_insert(feeder->pieces, key, bytes);
    ff_error error;
    ff_status status = trace_read_kept(feeder->trace, id, piece, bytes, &error);
    if (status != FF_OK)
        replayers_fail(feeder->replayers, status, "%s", error.text);
    return bytes;
}

/* The replayer has no files, so it is sent the bytes. */
static void send_file(struct feeder *feeder, struct feed_event event)
{
    uint64_t left = event.fields[1], id = event.fields[2], offset = event.fields[3];
    event.type = INPUT_BYTES;
    while (left && feeder->replayers->status == FF_OK) {
        const struct buffer *bytes = read_piece(feeder, id, offset / KEPT_PIECE_SIZE);
        size_t within = offset % KEPT_PIECE_SIZE;
        if (within >= bytes->size) {
            malformed(feeder, "a mapping reaches past the end of a kept file");
            return;
        }
        event.data_size = MIN(MIN(left, bytes->size - within), FEED_MAX_DATA);
        send(feeder, &event, bytes->data + within);
        event.gap = 0;
        event.fields[0] += event.data_size;
        offset += event.data_size;
        left -= event.data_size;
    }
}

static void send_code(struct feeder *feeder, struct feed_event event)
{
    static struct mapping_reply reply;
    reply.entry_count = reply.is_selected_module = 0;
    const ff_mapping *original =
        event.fields[4] ? ff_trace_mapping(feeder->trace, (uint32_t)event.fields[4] - 1) : NULL;
    if (event.fields[4] && !original) {
        malformed(feeder, "it names a mapping that the trace lacks");
        return;
    }
    if (original) {
        ff_mapping placed = *original;
        placed.start = event.fields[0];
        placed.end = event.fields[1];
        placed.bias += placed.start - original->start;
        selection_reply(&feeder->selection, &placed, &reply);
        event.fields[FEED_CODE_ORIGINAL_START] = original->start;
    }
    event.fields[FEED_CODE_IS_SELECTED] = reply.is_selected_module;
    event.data_size = reply.entry_count * sizeof *reply.entries;
    send(feeder, &event, reply.entries);
}

/* A program may unmap far more than it had, and the replayer's own memory lies in between. */
static void send_unmapping(struct feeder *feeder, struct feed_event event)
{
    const GArray *ranges = feeder->space->founder->ranges;
    uint64_t start = event.fields[0], end = start + event.fields[1];
    event.type = FEED_UNMAP;
    event.data_size = event.gap = 0;
    for (guint i = 0; i < ranges->len; i++) {
        struct range range = g_array_index(ranges, struct range, i);
        if (range.end <= start || range.start >= end)
            continue;
        event.fields[0] = MAX(range.start, start);
        event.fields[1] = MIN(range.end, end) - event.fields[0];
        send(feeder, &event, NULL);
    }
}

static void fork_space(struct feeder *feeder, const struct feed_event *event)
{
    struct space *child =
        g_hash_table_lookup(feeder->survey.forked, GSIZE_TO_POINTER(event->fields[0]));
    if (!child || child->replayer || child->is_over || child->founder == child)
        return;
    const ff_image *image = ff_trace_image(feeder->trace, child - feeder->survey.spaces);
    child->replayer = replayer_fork(feeder->replayers, feeder->space->replayer, *event, image);
    child->is_over = !child->replayer;
}

static void end_space(struct feeder *feeder, struct space *space)
{
    if (space->replayer)
        replayer_release(feeder->replayers, space->replayer);
    space->replayer = NULL;
    space->is_over = true;
}

/* In a file that is cut short, another thread's chunk may be missing from before this turn. */
static void check_turn(struct feeder *feeder, uint64_t turn)
{
    if (turn == ++feeder->space->turns)
        return;
    if (!ff_trace_summary(feeder->trace)->damaged)
        malformed(feeder, "a turn is missing");
    end_space(feeder, feeder->space);
    feeder->space = NULL;
}

static void feed_event(struct feeder *feeder, const ff_batch *batch)
{
    const ff_event *logged = batch->event;
    struct feed_event event = {.type = logged->type,
                               .data_size = logged->data_size,
                               .thread = batch->thread->index,
                               .cpu = logged->cpu,
                               .gap = batch->position - feeder->position,
                               .time = logged->time,
                               .order = feeder->order,
                               .position = batch->position};
    memcpy(event.fields, logged->fields, sizeof event.fields);
    if (event.gap > INPUT_LONGEST_GAP || logged->data_size > FEED_MAX_DATA) {
        malformed(feeder, "an event is past the limits");
        return;
    }
    if (event.type == INPUT_TURN) {
        check_turn(feeder, event.fields[0]);
        return;
    }
    feeder->position = batch->position;
    if (event.type == INPUT_START)
        event.fields[FEED_START_IMAGE] = batch->thread->image->index;
    if (event.type == INPUT_FILE)
        send_file(feeder, event);
    else if (event.type == INPUT_CODE)
        send_code(feeder, event);
    else if (event.type == INPUT_FORK)
        fork_space(feeder, &event);
    else
        send(feeder, &event, logged->data);
    if (event.type == FF_EVENT_MAP && logged->map.content == FF_MAP_NOTHING)
        send_unmapping(feeder, event);
}

static bool counts_instructions(const struct feeder *feeder)
{
    const struct channel_settings *settings = &feeder->options->recorder->settings;
    return settings->logs_runs && (settings->has_skip || settings->has_length);
}

static void leave_slice(struct feeder *feeder, const struct space *next)
{
    struct space *space = feeder->space;
    if (!space)
        return;
    /* --skip and --length count along the one order, so only one replayer may run at a time. */
    if (space != next && counts_instructions(feeder))
        replayer_catch_up(feeder->replayers, space->replayer);
    if (feeder->order == space->last_order)
        end_space(feeder, space);
    feeder->space = NULL;
}

static void enter_slice(struct feeder *feeder, const ff_batch *batch)
{
    struct space *space = survey_space_of(&feeder->survey, batch->thread);
    leave_slice(feeder, space);
    feeder->order = batch->event->fields[0];
    feeder->position = batch->position;
    if (space->is_over || feeder->order > space->last_order)
        return;
    if (!space->replayer && space->founder == space)
        space->replayer = replayer_start(feeder->replayers, space, batch->thread->image);
    else if (!space->replayer && !ff_trace_summary(feeder->trace)->damaged)
        malformed(feeder, "a child starts from no fork");
    space->is_over = !space->replayer;
    feeder->space = space->replayer ? space : NULL;
}

static bool has_more_to_do(const struct feeder *feeder)
{
    const struct recorder *recorder = feeder->options->recorder;
    return feeder->replayers->status == FF_OK && !recorder->has_given_up &&
           /* A replayer ends early only once --length is spent. */
           !(feeder->space && feeder->space->replayer->has_exited);
}

static void report_progress(struct feeder *feeder, uint64_t total)
{
    if (feeder->options->progress && feeder->position - feeder->reported >= PROGRESS_STEP)
        feeder->options->progress(feeder->reported = feeder->position, total);
}

static void feed_all(struct feeder *feeder)
{
    ff_cursor *cursor;
    const ff_batch *batch;
    ff_error error;
    ff_status status =
        ff_cursor_open(feeder->trace, FF_WANT_EVENTS_ONLY | WANT_INPUTS, &cursor, &error);
    while (status == FF_OK && has_more_to_do(feeder) &&
           (status = ff_cursor_next(cursor, &batch, &error)) == FF_OK) {
        if ((unsigned)batch->event->type == EVENT_SLICE)
            enter_slice(feeder, batch);
        else if (feeder->space)
            feed_event(feeder, batch);
        report_progress(feeder, trace_logged_instructions(feeder->trace));
    }
    ff_cursor_close(cursor);
    if (status != FF_OK && status != FF_END)
        replayers_fail(feeder->replayers, status, "%s", error.text);
    for (uint32_t i = 0; i < feeder->survey.image_count; i++)
        end_space(feeder, &feeder->survey.spaces[i]);
}

ff_status feeder_run(ff_trace *trace, const struct feed_options *options, ff_error *error)
{
    struct feeder feeder = {
        .trace = trace, .options = options, .selection = {trace, options->recorder, NULL}};
    ff_status status = survey_recording(trace, &feeder.survey, error);
    if (status == FF_OK) {
        feeder.pieces = g_hash_table_new_full(NULL, NULL, NULL, free_piece);
        feeder.replayers = replayers_new(options->name, options->recorder->channel_id);
        feed_all(&feeder);
        status = replayers_finish(feeder.replayers, error);
        g_hash_table_unref(feeder.pieces);
    }
    selection_free(&feeder.selection);
    survey_free(&feeder.survey);
    return status;
}
