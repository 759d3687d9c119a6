/* io_log.h: which bytes of which file or pipe each system call read and wrote. */
#pragma once

#include "abi/table/syscall_table.h"
#include "analysis/origin/trail.h"

/* A path, a pipe, or one direction of a pair of sockets. */
struct io_file {
    const char *name;
    bool is_stream; /* each byte is read once, and offsets count all that has passed through */
    /* Private from here on. */
    uint64_t size, consumed;
};

/* Both may be unknown: NULL and FF_UNKNOWN_OFFSET. */
struct io_end {
    const struct io_file *file;
    uint64_t offset;
};

/* A system call that moved some bytes. */
struct io_call {
    struct mark mark;
    const struct syscall_row *row;
    uint64_t arguments[6], size;
    struct period period;
    struct io_end from, to;
};

struct io_log {
    GArray *calls; /* of struct io_call, in the order of their returns */
    /* Private from here on. */
    GPtrArray *files;
    GStringChunk *names;
};

/* ---- io_log.c ---- */

/* A failure is kept in the history. */
struct io_log *io_log_read(struct history *history);
void io_log_free(struct io_log *log); /* accepts NULL */

/* ---- io_calls.c ---- */

/* NULL if that instruction made none of them. */
const struct io_call *io_call_at(const struct io_log *log, struct mark mark);

/* The recorded call that wrote the byte at `offset` of what `reader` read from. NULL if there is
 * none, and with `*is_unordered` if the trace does not show which it was. */
const struct io_call *io_sender(const struct io_log *log, const struct io_call *reader,
                                uint64_t offset, bool *is_unordered);

/* A new array of struct span: the memory that its bytes lay in, in their order. It is empty for a
 * call that moves them from one descriptor to another. */
GArray *io_buffers(ff_state *state, const struct io_call *call);
