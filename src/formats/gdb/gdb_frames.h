/* gdb_frames.h: the trace frames that both of GDB's file formats hold. */
#pragma once

#include "formats/base/export.h"
#include "model/state/state.h"
#include "util/text.h"

#define GDB_POSITION_VARIABLE "position" /* trace state variable 1 */
#define GDB_THREAD_VARIABLE "tid"        /* and 2 */

extern const struct export_option gdb_frame_options[];

struct tracepoint {
    uint64_t address;
    uint32_t hits;
};

struct frame_choice {
    uint64_t position;
    const ff_thread *thread;
    uint16_t tracepoint; /* from 1 */
};

/* ---- gdb_hits.c ---- */

/* Fills both arrays, for the process of the first hit. */
ff_status gdb_choose_frames(const struct export_job *job, GArray *frames, GArray *tracepoints,
                            ff_error *error);

/* ---- gdb_frames.c ---- */

struct memory_block {
    uint64_t address;
    uint16_t size;
    size_t offset; /* in the frame's bytes */
};

struct gdb_frame {
    struct frame_choice choice;
    ff_registers registers;
    GArray *blocks; /* of struct memory_block */
    GByteArray *bytes;
};

struct gdb_frames {
    GArray *choices, *tracepoints;
    ff_state *state;
    struct gdb_frame frame; /* the latest */
    /* Private from here on. */
    char **variables;
    uint64_t stack_size;
    guint next;
};

/* Close the frames even if this fails. */
ff_status gdb_frames_open(const struct export_job *job, struct gdb_frames *frames, ff_error *error);
void gdb_frames_close(struct gdb_frames *frames);
/* Returns FF_END after the last frame. */
ff_status gdb_frames_next(struct gdb_frames *frames, ff_error *error);

/* ---- gdb_script.c ---- */

#define GDB_SCRIPT_SIGNATURE "# Written by footfall."

/* The commands that load the program as it is at the state's position,
 * then run `target KIND PATH`. */
ff_status gdb_write_script(const struct export_job *job, const ff_state *state, const char *kind,
                           struct writer *out, ff_error *error);
void gdb_note_script(const struct export_job *job, const char *path);
