/* foreign.h: the forms of other tracers' events. */
#pragma once

#include "formats/lttng/lttng_reader.h"
#include "render/json.h"

#define NANOSECONDS_PER_SECOND 1000000000

/* ---- fields.c ---- */

/* `name = value`, with integers in their declared base, and bare strings. */
void foreign_write_field(struct writer *out, const struct field *field);
json_t *foreign_field_json(const struct field *field);
/* Leaves the key out for UNKNOWN_ID. */
void foreign_set_id(json_t *object, const char *key, int64_t id);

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
    struct task_filter filter;
};

struct foreign_dump_result {
    struct foreign_losses losses;
    bool any_match; /* some event passed the filter */
};

/* Whether it is a folder or a GDB tfile. */
bool is_foreign_trace(const char *path);
ff_status dump_foreign(const char *path, const struct foreign_dump_options *options,
                       struct writer *out, struct foreign_dump_result *result, ff_error *error);
