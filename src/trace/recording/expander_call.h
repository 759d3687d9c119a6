/* expander_call.h: how the library runs the expander, the program that replays a recording.
 *
 * It is a process of its own, since it forks, waits for children and shares memory with a
 * stranger's code, none of which a library may do to its user.
 *
 *     footfall-expander JOB NAME
 *
 * JOB is a number below, and NAME the recording's, for messages. The two talk over a stream socket,
 * and the expander ends when its caller closes that. */
#pragma once

#include <footfall/footfall.h>
#include <sys/types.h>

enum expander_job {
    JOB_EXPAND,        /* takes an ff_replay_options, and writes a trace to its file */
    JOB_STREAM,        /* the same, but its file is a pipe: see stream.h */
    JOB_CHECK,         /* replays silently */
    JOB_PROBE,         /* see probe_call.h */
    JOB_EXAMINE,       /* answers questions: see examiner.h */
    JOB_PROBED_STREAM, /* a stream and a probe from one replay; the probe has a socket of its own */
};

/* Its descriptors. */
enum { EXPANDER_RECORDING = 3, EXPANDER_SOCKET, EXPANDER_FILE, EXPANDER_PROBE_SOCKET };

/* It sends these as it goes. One with `is_final` ends a job, or the answer to a question. */
struct expander_report {
    uint64_t done, total;
    bool is_final;
    ff_status status;
    ff_error error;
};

struct expander {
    const ff_trace *trace;
    pid_t pid;
    pid_t caller; /* a fork of that process must leave the expander alone */
    int socket;
};

/* `file` and `probe_socket` become its last descriptors. Each is -1 if the job has none. */
ff_status expander_start(const ff_trace *trace, enum expander_job job, int file, int probe_socket,
                         struct expander *expander, ff_error *error);
/* Passes reports of progress on, and returns the status of the next final one. */
ff_status expander_await(const struct expander *expander, ff_error *error);
/* Whether it has not gone, and is this process's own. */
bool expander_listens(const struct expander *expander);
void expander_stop(const struct expander *expander);

/* For either end of the socket. False if the other has gone. */
bool expander_send(int socket, const void *bytes, size_t size);
bool expander_receive(int socket, void *bytes, size_t size);

/* What to ask for, so that a cursor gives exactly the wanted positions. */
ff_replay_options expander_window(const ff_trace *trace, ff_replay_options wanted);

/* A file without a name, in $TMPDIR. */
ff_status expander_create_file(int *file, ff_error *error);
