/* chrome.c: calls and system calls as nested slices in Chrome's trace JSON, for Perfetto. */
#include "abi/syscalls.h"
#include "formats/base/common.h"
#include "formats/base/timeline.h"

#include <inttypes.h>
#include <jansson.h>

enum { START_ROOM = 128 + 2 * PUT_NUMBER_ROOM };

struct chrome {
    struct writer *out;
    bool counts_positions, has_events;
    uint64_t most_depth;
    GPtrArray *labels; /* by function id: its "name" and "cat" members */
    GHashTable *rows;  /* by tid */
};

struct row {
    char ids[64]; /* the "pid" and "tid" members */
    bool in_syscall;
    uint64_t syscall;
    uint64_t time;       /* of its latest event */
    unsigned ties;       /* picoseconds that were added to that */
    bool has_just_begun; /* a slice, at that time */
};

/* Free with free(). */
static char *quote(const char *bytes)
{
    g_autofree char *text = g_utf8_make_valid(bytes, -1);
    json_auto_t *string = json_string_nocheck(text);
    return json_dumps(string, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
}

/* speedscope puts an end before a beginning of the same time, and then loses track of the stack.
 * So a slice without length gets a few picoseconds, which Perfetto drops. */
static char *put_tie_breaker(char *out, struct row *row, char phase, uint64_t time)
{
    enum { MOST_TIES = 499 };
    if (time != row->time)
        row->ties = 0;
    else if (phase == 'E' && row->has_just_begun)
        row->ties = MIN(row->ties + 1, MOST_TIES);
    row->has_just_begun =
        phase == 'B' || (phase != 'E' && time == row->time && row->has_just_begun);
    row->time = time;
    return row->ties ? out + g_snprintf(out, 4, "%03u", row->ties) : out;
}

/* Leaves the object open. Its time is in microseconds. */
static void start_event(struct chrome *chrome, const struct track *track, char phase)
{
    struct row *row = track->user;
    uint64_t time = chrome->counts_positions ? track->position : track->time;
    char *out = writer_reserve(chrome->out, START_ROOM);
    out = put_text(out, chrome->has_events ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
    *out++ = phase;
    char *point = put_decimal(put_text(put_text(out, row->ids), "\"ts\":"), time / 1000);
    out = put_decimal(point, 1000 + time % 1000);
    *point = '.';
    writer_commit(chrome->out, put_tie_breaker(out, row, phase, time));
    chrome->has_events = true;
}

static void write_name(struct chrome *chrome, const struct track *track, const char *kind)
{
    g_autofree char *name = quote(track->name);
    start_event(chrome, track, 'M');
    writer_printf(chrome->out, ",\"name\":\"%s\",\"args\":{\"name\":%s}}", kind, name);
}

static void write_names(struct chrome *chrome, const struct track *track)
{
    if (track->thread->tid == track->thread->image->pid)
        write_name(chrome, track, "process_name");
    write_name(chrome, track, "thread_name");
}

/* After an exec the row goes on with its ties, or the new program would begin inside the old. */
static void begin_row(void *state, struct track *track)
{
    struct chrome *chrome = state;
    void *tid = GINT_TO_POINTER(track->thread->tid);
    if (!g_hash_table_contains(chrome->rows, tid))
        g_hash_table_insert(chrome->rows, tid, g_new0(struct row, 1));
    struct row *row = track->user = g_hash_table_lookup(chrome->rows, tid);
    g_snprintf(row->ids, sizeof row->ids, "\",\"pid\":%d,\"tid\":%d,", track->thread->image->pid,
               track->thread->tid);
    write_names(chrome, track);
}

static void write_syscall_label(const struct chrome *chrome, const struct row *row)
{
    writer_printf(chrome->out, ",\"name\":\"%s\",\"cat\":\"syscall\"",
                  syscall_label(row->syscall).text);
}

/* `event` is its return, or NULL for a call that has none, such as exit. */
static void end_syscall(struct chrome *chrome, const struct track *track, const ff_event *event)
{
    struct row *row = track->user;
    if (!row->in_syscall)
        return;
    row->in_syscall = false;
    start_event(chrome, track, 'E');
    write_syscall_label(chrome, row);
    if (event)
        writer_printf(chrome->out, ",\"args\":{\"result\":%" PRId64 "}",
                      event->syscall_return.result);
    writer_char(chrome->out, '}');
}

static void end_row(void *state, struct track *track)
{
    end_syscall(state, track, NULL);
}

static const char *label_of(const struct chrome *chrome, const ff_function *function)
{
    if (function->id >= chrome->labels->len)
        g_ptr_array_set_size(chrome->labels, (int)function->id + 1);
    void **label = &chrome->labels->pdata[function->id];
    if (!*label) {
        g_autofree char *name = quote(function->name);
        g_autofree char *module = quote(module_name(function->module));
        *label = g_strdup_printf(",\"name\":%s,\"cat\":%s", name, module);
    }
    return *label;
}

/* Leaves "args" open. */
static void write_position(const struct chrome *chrome, const struct track *track)
{
    writer_text(chrome->out, ",\"args\":{\"position\":");
    writer_decimal(chrome->out, track->position);
}

static void open_frame(void *state, struct track *track, const struct frame *frame)
{
    struct chrome *chrome = state;
    end_syscall(chrome, track, NULL);
    if (track->depth > chrome->most_depth)
        return;
    start_event(chrome, track, 'B');
    writer_text(chrome->out, label_of(chrome, frame->function));
    write_position(chrome, track);
    writer_text(chrome->out, "}}");
}

/* speedscope pairs an end with its beginning by the name. */
static void close_frame(void *state, struct track *track, const struct frame *frame)
{
    struct chrome *chrome = state;
    end_syscall(chrome, track, NULL);
    if (track->depth > chrome->most_depth)
        return;
    start_event(chrome, track, 'E');
    writer_text(chrome->out, label_of(chrome, frame->function));
    writer_char(chrome->out, '}');
}

static void begin_syscall(struct chrome *chrome, const struct track *track, const ff_event *event)
{
    struct row *row = track->user;
    end_syscall(chrome, track, NULL);
    row->in_syscall = true;
    row->syscall = event->syscall.number;
    start_event(chrome, track, 'B');
    write_syscall_label(chrome, row);
    write_position(chrome, track);
    if (event->data_size) {
        g_autofree char *path = quote((const char *)event->data);
        writer_printf(chrome->out, ",\"path\":%s", path);
    }
    writer_text(chrome->out, "}}");
}

static void write_instant(struct chrome *chrome, const struct track *track, const char *name,
                          const char *category)
{
    start_event(chrome, track, 'I');
    writer_printf(chrome->out, ",\"s\":\"t\",\"name\":\"%s\",\"cat\":\"%s\"", name, category);
    write_position(chrome, track);
    writer_text(chrome->out, "}}");
}

static void write_event(void *state, struct track *track, const ff_event *event)
{
    if (event->type == FF_EVENT_SYSCALL)
        begin_syscall(state, track, event);
    else if (event->type == FF_EVENT_SYSCALL_RETURN)
        end_syscall(state, track, event);
    else if (event->type == FF_EVENT_SIGNAL)
        write_instant(state, track, signal_name(event->signal.number).text, "signal");
    else if (event->type == FF_EVENT_REGION_START)
        write_instant(state, track, "recording starts", "region");
    else if (event->type == FF_EVENT_REGION_END)
        write_instant(state, track, "recording stops", "region");
    else if (event->type == FF_EVENT_RENAME)
        write_names(state, track);
}

static ff_status export_chrome(const struct export_job *job, ff_error *error)
{
    static const struct timeline_visitor visitor = {
        .begin = begin_row,
        .open = open_frame,
        .close = close_frame,
        .event = write_event,
        .end = end_row,
    };
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) rows = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct chrome chrome = {
        .out = job->out,
        .counts_positions = export_flag(job, "by-position"),
        .most_depth = UINT64_MAX,
        .labels = labels,
        .rows = rows,
    };
    ff_status status = export_number(job, "depth", &chrome.most_depth, error);
    if (status != FF_OK)
        return status;
    writer_text(job->out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    status = timeline_walk(job, !chrome.counts_positions, &visitor, &chrome, error);
    if (status == FF_OK)
        writer_text(job->out, "\n]}\n");
    return status;
}

static uint64_t estimate(const struct export_job *job, const struct selected_counts *counts)
{
    enum { USUAL_SLICE_SIZE = 220 };
    uint64_t calls = export_flag(job, "depth") ? 0 : counts->calls; /* there is no telling */
    return (calls + counts->syscalls) * USUAL_SLICE_SIZE;
}

const struct exporter chrome_exporter = {
    .name = "chrome",
    .summary = "A timeline of calls in trace JSON, for Perfetto",
    .least_level = FF_LEVEL_FLOW,
    .need = EXPORT_FLOW,
    .options =
        (const struct export_option[]){
            {"by-position", NULL, "Show each instruction as one nanosecond"},
            {"depth", "N", "Leave out calls that are nested more than N deep"},
            {0},
        },
    .estimate = estimate,
    .run = export_chrome,
};
