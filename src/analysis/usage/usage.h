/* usage.h: add up CPU time, I/O, system calls and counters, by interval, for `top`.
 *
 * Reports may come in any order of time, since each goes to the interval that it lies in. */
#pragma once

#include "analysis/usage/host.h"

#include <footfall/footfall.h>

#define USAGE_MAX_INTERVALS 100000
#define USAGE_MAX_COUNTERS 32

/* What CPU time is worked out from. A trace that has both gets the later one. */
enum cpu_source {
    CPU_NOT_RECORDED,
    CPU_OUTSIDE_CALLS, /* the time between system calls, whether on a CPU or waiting for one */
    CPU_SCHEDULER,
    CPU_SOURCES,
};

/* A row for a thread or process, a file or a system call. Times are in nanoseconds. */
struct usage_row {
    const char *name;
    const struct task *task; /* for a process, one of its threads */
    uint64_t cpu_time[CPU_SOURCES];
    uint64_t bytes_read, bytes_written, reads, writes;
    uint64_t calls, failed_calls, call_time, longest_call;
    uint64_t *counters; /* USAGE_MAX_COUNTERS of them, or NULL if all are 0 */
};

enum usage_table { USAGE_PROCESSES, USAGE_THREADS, USAGE_FILES, USAGE_CALLS, USAGE_TABLES };

struct usage_interval {
    uint64_t start, duration;      /* from the start of the trace */
    GPtrArray *rows[USAGE_TABLES]; /* of struct usage_row; busiest first after usage_finish() */
    /* Private from here on. */
    GHashTable *index[USAGE_TABLES];
};

struct usage {
    /* The caller sets these two. */
    uint64_t interval_length; /* 0 for one interval over the whole trace */
    const struct task_filter *filter;

    int64_t start, end; /* the feeder sets these */
    enum cpu_source cpu_source;
    GPtrArray *counter_names;
    GPtrArray *intervals;
    /* What the rows' tasks and names belong to, and how to free it. */
    void *owner;
    GDestroyNotify free_owner;
};

void usage_init(struct usage *usage, uint64_t interval_length, const struct task_filter *filter);
void usage_clear(struct usage *usage);

uint64_t usage_duration(const struct usage *usage);

/* Whether the trace so far would need more than USAGE_MAX_INTERVALS. Reports past that are lost. */
bool usage_too_long(const struct usage *usage);

void usage_add_cpu(struct usage *usage, const struct task *task, enum cpu_source source,
                   int64_t from, int64_t to);
/* These report task->call. It counts where it starts; its time and bytes count where it ends. */
void usage_add_entry(struct usage *usage, const struct task *task);
void usage_add_exit(struct usage *usage, struct host *host, const struct task *task, int64_t time,
                    int64_t result);
void usage_add_counter(struct usage *usage, const struct task *task, const char *name, int64_t time,
                       uint64_t amount);

/* Adds threads up into processes and sorts the rows. Fails if there are too many intervals. */
ff_status usage_finish(struct usage *usage, ff_error *error);
