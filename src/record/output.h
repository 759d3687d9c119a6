/* output.h: the trace file, and the flight recorder's spool beside it. */
#pragma once

#include "trace/buffer.h"

#include <footfall/footfall.h>
#include <glib.h>

struct output {
    int file;
    char *path;
    bool kept_old, is_new;
    int error; /* errno of the first failed write; nothing is written after it */
    uint64_t size, instructions;

    uint64_t last; /* bytes of chunks to keep, or 0 for all */
    GQueue spools, spooled_chunks;
    uint64_t spooled_size, dropped_instructions;
};

/* Expands %p, %q{VARIABLE} and %%. NULL if the pattern is bad. */
char *output_expand(const char *pattern, int pid, ff_error *error);

/* Takes `path`. An existing regular file becomes PATH.old. */
bool output_open(struct output *output, char *path, uint64_t last, ff_error *error);
/* Takes `path`, and leaves that file alone: the output is a new one beside it. */
bool output_open_draft(struct output *output, char *path, uint64_t last, ff_error *error);
/* Gives a finished draft its name. An existing file becomes PATH.old. */
bool output_adopt_draft(const char *draft, const char *path, ff_error *error);
/* Puts the old file back, when nothing was recorded. */
void output_discard(struct output *output);
void output_close(struct output *output);

void output_write(struct output *output, const struct buffer *record);
void output_write_chunk(struct output *output, const struct buffer *record, uint64_t instructions);
/* Moves the chunks that the flight recorder kept into the file. */
void output_unspool(struct output *output);
