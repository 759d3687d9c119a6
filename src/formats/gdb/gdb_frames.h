/* gdb_frames.h: the trace frames that both of GDB's file formats hold. */
#pragma once

#include "abi/gdb_layout.h"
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
    struct all_registers registers;
    GArray *blocks; /* of struct memory_block */
    GByteArray *bytes;
};

struct gdb_frames {
    GArray *choices, *tracepoints;
    ff_state *state;
    enum register_set held;
    GArray *block; /* of struct gdb_described: a frame's registers, which the writer chooses */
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

size_t gdb_block_size(const struct gdb_frames *frames);
/* That of the latest frame. A register that is not held has every bit set, which for orig_rax says
 * that the thread is in no system call. */
char *gdb_put_block(char *out, const struct gdb_frames *frames);
/* As gdb_target_description(). */
char *gdb_frames_description(const struct gdb_frames *frames, bool has_blanks);

/* ---- gdb_script.c ---- */

#define GDB_SCRIPT_SIGNATURE "# Written by footfall."

/* The commands that load the program as it is at the state's position,
 * then run `target KIND PATH`. `description` names a target description inside PATH, or is NULL. */
ff_status gdb_write_script(const struct export_job *job, const ff_state *state, const char *kind,
                           const char *description, struct writer *out, ff_error *error);
void gdb_note_script(const struct export_job *job, const char *path);
