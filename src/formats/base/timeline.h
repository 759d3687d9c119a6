/* timeline.h: each thread's calls and events in the selection, nested and with times.
 *
 * A frame opens when the first selected instruction runs in it or under it, and closes when it is
 * left, so a selection that starts in the middle of a call still shows the callers.
 *
 * Only events have recorded times. The instructions between two events of a thread are spread
 * evenly over the time between them. */
#pragma once

#include "formats/base/export.h"
#include "model/walk/stack_walk.h"

/* One thread. Its time never goes back. */
struct track {
    const ff_thread *thread;
    uint64_t time;     /* nanoseconds from the trace's start; 0 unless times are wanted */
    uint64_t position; /* as in struct stack */
    size_t depth;      /* open frames, with the one that opens or closes */
    uint32_t cpu;      /* at its latest event */
    char name[16];     /* as in /proc/PID/comm, filled up with zeros */
    void *user;        /* the visitor's; starts as NULL */
};

/* `begin` and `end` enclose the other calls for a thread. Those two and `event` may be NULL. */
struct timeline_visitor {
    void (*begin)(void *state, struct track *track);
    void (*open)(void *state, struct track *track, const struct frame *frame);
    void (*close)(void *state, struct track *track, const struct frame *frame);
    void (*event)(void *state, struct track *track, const ff_event *event);
    void (*end)(void *state, struct track *track);
    bool (*failed)(void *state); /* stops the walk; NULL to ask job->out */
};

/* Wanting times costs one more pass over the trace. */
ff_status timeline_walk(const struct export_job *job, bool wants_times,
                        const struct timeline_visitor *visitor, void *state, ff_error *error);
