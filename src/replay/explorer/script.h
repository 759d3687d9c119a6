/* script.h: all that a replayer must be sent to run one image, laid out so that any part can be
 * sent again. For a forked child it begins with its ancestors, each up to the fork. */
#pragma once

#include "channel/feed.h"

#include <footfall/footfall.h>
#include <glib.h>

struct recorder;
struct survey;

struct script_step {
    struct feed_event event; /* its `step` is its index */
    uint64_t data;           /* where its data lies */
    uint64_t work;           /* roughly, the instructions' worth of time that all before it take */
    /* How many of the image's own address space's events, as readers see them, come before it. */
    uint64_t events;
    const ff_thread *thread;
};

/* Before the event of `step`, with the instructions before `position` run. Its gap may lie on
 * either side. The step after the last is the end. */
struct point {
    uint64_t step, position;
};

/* Both arrays are mapped from nameless files, since a log can be larger than memory. */
struct script {
    const struct script_step *steps; /* one more than `count`; that one does nothing */
    uint64_t count;
    const uint8_t *data;
    uint64_t data_size;
    uint64_t first_own; /* the first step that is not an ancestor's */
    GArray *mappings;   /* of uint64_t: the steps that map or unmap */
};

ff_status script_write(ff_trace *trace, const char *name, struct survey *survey,
                       struct recorder *recorder, const ff_image *image, struct script *script,
                       ff_error *error);
void script_free(struct script *script);

static inline bool point_is_before(struct point a, struct point b)
{
    return a.step < b.step || (a.step == b.step && a.position < b.position);
}

/* Where a step begins, before its gap; and where its gap ends. */
static inline struct point script_start_of(const struct script *script, uint64_t step)
{
    const struct feed_event *event = &script->steps[step].event;
    return (struct point){step, event->position - event->gap};
}

static inline struct point script_event_of(const struct script *script, uint64_t step)
{
    return (struct point){step, script->steps[step].event.position};
}

static inline uint64_t script_work(const struct script *script, struct point point)
{
    return script->steps[point.step].work + point.position -
           script_start_of(script, point.step).position;
}

/* The last point that takes no more than that work to reach. */
struct point script_point_at(const struct script *script, uint64_t work);

/* The last point that has passed neither that position nor more events than that, or else the first
 * that is the image's own. */
struct point script_last_point(const struct script *script, uint64_t position, uint64_t events);
