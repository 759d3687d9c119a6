/* timeline.h: the events of a trace that shape its state: mappings, gaps, signals and waits. */
#pragma once

#include "model/select.h"

/* ---- Moments: positions, refined so that the events between two instructions have an order ----
 *
 * The state at a moment includes all that happened at it or before it. */
typedef uint64_t moment;

#define MOMENT_BITS 20
#define MOMENT_NEVER UINT64_MAX

static inline uint64_t moment_position(moment when)
{
    return when >> MOMENT_BITS;
}

/* When the instruction at `position` takes effect. The events that follow it come later. */
static inline moment moment_after(uint64_t position)
{
    return (position + 1) << MOMENT_BITS;
}

/* When that instruction is about to run. */
static inline moment moment_before(uint64_t position)
{
    return moment_after(position) - 1;
}

/* `previous` is the moment of the event before it in the walk, or 0. */
static inline moment moment_of_event(moment previous, uint64_t position)
{
    return MIN(MAX(previous, position << MOMENT_BITS) + 1, moment_before(position) - 1);
}

/* The image whose memory this one uses: itself, unless it came from vfork. */
static inline const ff_image *image_space(const ff_image *image)
{
    while (image->origin == FF_IMAGE_VFORK && image->parent)
        image = image->parent;
    return image;
}

/* ---- What the timeline holds. Every array is in order of `when`, its first member. ---- */

struct map_change {
    moment when;
    uint64_t start, end;
    ff_map_content content;
    uint64_t offset, file_size, file_time;
    const char *path; /* of FF_MAP_FILE */
};

struct signal_mark {
    moment when;
    const ff_thread *thread;
    uint64_t number;
};

/* A thread inside a system call. */
struct wait {
    moment when; /* that of the instruction */
    moment end;  /* MOMENT_NEVER if it did not return */
    uint64_t number;
};

struct space_timeline {
    GArray *maps;        /* of struct map_change */
    GArray *unprotected; /* of struct map_change: ranges that mprotect made writable */
    GArray *gaps;        /* of moment: from here on, what was known of writable memory is void */
    moment forked;       /* when it was copied from its parent's; 0 if that is not known */
    unsigned threads;
};

struct thread_timeline {
    moment start, end; /* 0 and MOMENT_NEVER if they were not recorded */
    GArray *waits;     /* of struct wait */
};

struct timeline {
    struct space_timeline *spaces;   /* by the index of image_space() */
    struct thread_timeline *threads; /* by thread index */
    GArray *signals;                 /* of struct signal_mark */
    /* Private from here on. */
    uint32_t space_count, thread_count;
    GStringChunk *paths;
};

/* Clear the timeline even if this fails. */
ff_status timeline_load(struct timeline *timeline, ff_trace *trace, ff_error *error);
void timeline_clear(struct timeline *timeline);

/* How many elements of such an array lie at or before `when`. */
guint count_until(const GArray *array, moment when);

/* The newest of `changes` that covers `address` at `when`, or NULL. Lowers `*end` to where the
 * answer stops being the same. */
const struct map_change *change_covering(const GArray *changes, moment when, uint64_t address,
                                         uint64_t *end);

/* The system call that a thread is in at `when`, or NULL. */
const struct wait *timeline_wait(const struct timeline *timeline, const ff_thread *thread,
                                 moment when);
