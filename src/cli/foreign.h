/* foreign.h: what the commands that read other tracers' files share. */
#pragma once

#include "cli/cli.h"
#include "formats/foreign.h"
#include "formats/lttng/lttng_reader.h"

#define NANOSECONDS_PER_SECOND 1000000000

/* ---- task_options.c ---- */

/* As typed. Each use may hold a list with commas. */
struct task_options {
    char **pids, **tids, **names;
    bool without_children;
};

/* Fills in a filter, to be cleared with task_filter_clear() whatever the result. */
ff_status task_options_parse(const struct task_options *options, struct task_filter *filter,
                             ff_error *error);
void task_filter_clear(struct task_filter *filter);
/* For our own traces, whose selection has room for one process and one thread. */
ff_status task_options_select(const struct task_options *options, struct selection *selection,
                              ff_error *error);

/* ---- foreign_print.c ---- */

/* `name = value`, with decimal integers and bare strings. */
void foreign_write_field(struct writer *out, const struct field *field);
json_t *foreign_field_json(const struct field *field);
/* Leaves the key out for UNKNOWN_ID. */
void foreign_set_id(json_t *object, const char *key, int64_t id);

/* ---- foreign_messages.c ---- */

/* Call these around the reading of a trace. In between, an abort ends the process with a message
 * and EXIT_NEGATIVE, after `out` (which may be NULL) has been flushed. The end warns of losses. */
void foreign_reading_begin(const char *path, struct writer *out);
void foreign_reading_end(const struct foreign_losses *losses);

/* ---- dump_lttng.c ---- */

/* Start from `{.out = out}`. */
struct lttng_lines {
    struct writer *out;
    bool timed; /* a line with a time has been written */
    int64_t last_time;
    const struct task *awaited; /* the last line is the entry of its call, and has no end yet */
    bool bold;                  /* the last line is */
    int64_t clock_second;       /* that `clock` spells */
    char clock[16];
};

void lttng_lines_write(struct lttng_lines *lines, const struct lttng_event *event, bool bold);
/* Ends a line that still awaits its call's result. */
void lttng_lines_end(struct lttng_lines *lines);
json_t *lttng_event_json(const struct lttng_event *event);

/* ---- dump_gdb.c ---- */

struct gdb_frames;

struct gdb_frames *gdb_frames_new(void);
void gdb_frames_free(struct gdb_frames *frames);
/* Takes in every event. Returns the number of its frame, or -1 for a definition. */
int64_t gdb_frames_follow(struct gdb_frames *frames, const struct foreign_event *event);
void gdb_frames_write(struct gdb_frames *frames, const struct foreign_event *event,
                      struct writer *out);
json_t *gdb_frames_json(struct gdb_frames *frames, const struct foreign_event *event);

/* ---- dump_foreign.c ---- */

struct foreign_dump_options {
    bool json, highlight;
    uint64_t from, count; /* in events that pass the filter, or GDB's frames; 0 for no limit */
    struct task_options tasks;
};

/* Whether it is a folder or a GDB tfile. */
bool is_foreign_trace(const char *path);
ff_status dump_foreign(const char *path, const struct foreign_dump_options *options,
                       struct writer *out, ff_error *error);
