/* lives.h: what each thread did besides its instructions: start, system calls, signals and end. */
#pragma once

#include "model/space/space.h"

/* A thread inside a system call. */
struct wait {
    moment when; /* that of the instruction */
    moment end;  /* MOMENT_NEVER if it did not return */
    uint64_t number;
    uint64_t time, end_time; /* of its events */
    bool signals_itself;     /* it sends a signal to its own process */
};

struct signal_mark {
    moment when;
    const ff_thread *thread;
    uint64_t number;
    int64_t code;
    uint64_t fault_address;
    uint64_t frame; /* the handler's stack pointer, or 0 if the signal ended the process */
    uint64_t interrupted_address;
};

struct life {
    moment start, end; /* 0 and MOMENT_NEVER if they were not recorded */
    uint64_t start_time, end_time;
    GArray *waits;  /* of struct wait */
    GArray *pauses; /* of moment: where a region ends and the next starts, by turns */
    GArray *names;  /* private */
};

struct lives {
    struct life *threads; /* by thread index */
    GArray *signals;      /* of struct signal_mark */
    /* Private from here on. */
    const ff_trace *trace;
    uint32_t count;
    GHashTable *starters; /* by the tid that they started */
};

void lives_init(struct lives *lives, const ff_trace *trace);
void lives_clear(struct lives *lives);
/* `context` is the lives. */
event_listener lives_add;

/* The system call that a thread is in at `when`, or NULL. */
const struct wait *lives_wait(const struct lives *lives, const ff_thread *thread, moment when);

/* The thread's last signal up to `when` that had a handler, or NULL. Unless `frame` is 0, it is the
 * last with that frame. */
const struct signal_mark *lives_last_handled(const struct lives *lives, const ff_thread *thread,
                                             moment when, uint64_t frame);

/* The thread that cloned or forked this one, and when; or NULL. */
const ff_thread *lives_starter(const struct lives *lives, const ff_thread *thread, moment *when);

/* As in /proc/PID/task/TID/comm. */
const char *lives_name(const struct lives *lives, const ff_thread *thread, moment when);

/* Times on the recording's clock. Threads that run in parallel are in a true order only where their
 * periods do not overlap. */
struct period {
    uint64_t start, end;
};

/* When that moment of a thread really was: between the events on either side of it. */
struct period lives_period(const struct lives *lives, const ff_thread *thread, moment when);
/* A moment up to which all that the thread did was over by `time`. */
moment lives_done_by(const struct lives *lives, const ff_thread *thread, uint64_t time);
/* A moment after which nothing began before the thread's period at `when` had ended. */
moment lives_period_passed(const struct lives *lives, const ff_thread *thread, moment when);
