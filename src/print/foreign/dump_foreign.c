/* dump_foreign.c: `dump` for other tracers' files: choose the events, and the form for each. */
#include "formats/ctf/ctf_reader.h"
#include "formats/gdb/tfile_reader.h"
#include "print/foreign/foreign.h"

struct foreign_dump {
    const struct foreign_dump_options *options;
    struct writer *out;
    struct lttng_state *state;
    struct lttng_lines lines;
    struct gdb_frames *frames;
    uint64_t passed; /* events that got through the filter */
    bool any_match;
};

bool is_foreign_trace(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_DIR) || is_tfile(path);
}

static bool is_past_window(const struct foreign_dump_options *options, uint64_t index)
{
    return options->count && index >= options->from && index - options->from >= options->count;
}

/* GDB's traces have no threads, so no filter matches them. */
static bool dump_gdb_event(struct foreign_dump *dump, const struct foreign_event *event)
{
    int64_t frame = gdb_frames_follow(dump->frames, event);
    if (frame >= 0 && is_past_window(dump->options, frame))
        return false;
    if ((frame >= 0 && (uint64_t)frame < dump->options->from) ||
        (task_filter_is_set(&dump->options->filter) && !dump->options->highlight))
        return true;
    lttng_lines_end(&dump->lines);
    if (dump->options->json)
        json_write_line(dump->out, gdb_frames_json(dump->frames, event));
    else
        gdb_frames_write(dump->frames, event, dump->out);
    return true;
}

static void write_event(struct foreign_dump *dump, const struct lttng_event *event, bool matches)
{
    if (!dump->options->json) {
        lttng_lines_write(&dump->lines, event, matches && dump->options->highlight);
        return;
    }
    json_t *object = lttng_event_json(event);
    if (dump->options->highlight)
        json_object_set_new(object, "match", json_boolean(matches));
    json_write_line(dump->out, object);
}

static bool dump_ctf_event(struct foreign_dump *dump, const struct foreign_event *source)
{
    struct lttng_event event = lttng_identify(dump->state, source);
    bool matches = task_filter_matches(&dump->options->filter, event.task) ||
                   (event.next && task_filter_matches(&dump->options->filter, event.next));
    dump->any_match |= matches;
    if ((matches || dump->options->highlight) && dump->passed++ >= dump->options->from)
        write_event(dump, &event, matches);
    lttng_apply(dump->state, &event);
    return !is_past_window(dump->options, dump->passed);
}

static bool dump_event(const struct foreign_event *event, void *data)
{
    struct foreign_dump *dump = data;
    bool goes_on = event->from_gdb ? dump_gdb_event(dump, event) : dump_ctf_event(dump, event);
    return goes_on && !writer_failed(dump->out);
}

ff_status dump_foreign(const char *path, const struct foreign_dump_options *options,
                       struct writer *out, struct foreign_dump_result *result, ff_error *error)
{
    struct foreign_dump dump = {
        .options = options,
        .out = out,
        .state = lttng_state_new(),
        .lines = {.out = out},
        .frames = gdb_frames_new(),
    };
    ff_status status = is_tfile(path) ? tfile_read(path, dump_event, &dump, error)
                                      : ctf_read(path, dump_event, &dump, &result->losses, error);
    lttng_lines_end(&dump.lines);
    writer_flush(out);
    result->any_match = dump.any_match;
    lttng_state_free(dump.state);
    gdb_frames_free(dump.frames);
    return status;
}
