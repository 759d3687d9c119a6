/* diff_track.h: one side of a comparison: a place in one thread, that moves only forward. */
#pragma once

#include "analysis/diff/flow_graph.h"
#include "model/select.h"

struct track {
    /* It stands before instruction `index` of `run`'s block, unless it has ended. */
    bool ended;
    ff_run run;
    const struct flow_block *block;
    unsigned index, end;
    uint64_t position;
    uint64_t stack_before;      /* the stack pointer before the run */
    bool resumed;               /* what came just before was not selected, or not recorded */
    unsigned signal;            /* whose handler starts here, or 0 */
    bool saw_wide_stack_access; /* set while skipping; see track_is_wide_stack_access() */
    ff_status status;           /* a failure ends the track */
    /* Private from here on. */
    ff_error *error;
    ff_cursor *cursor;
    struct filter *filter;
    struct flow_block *const *blocks;
    const ff_batch *batch; /* NULL after the last */
    size_t next_run;
    uint64_t next_position, stack_pointer;
    const ff_access *access, *accesses_end, *next_accesses;
    int handlers; /* entered less left */
};

/* Follows the view's --function, if it has one. Failures go to `status` and `error`. */
void track_open(struct track *track, const struct view *view, const struct flow_trace *flow,
                unsigned want, ff_error *error);
void track_close(struct track *track);

/* Goes to a thread's first selected instruction. With NULL, the track has ended at once. */
void track_start(struct track *track, const ff_thread *thread);

static inline struct flow_node *track_node(const struct track *track)
{
    return track->block->nodes[track->index];
}

const ff_access *track_more_accesses(struct track *track);

/* The first access of the next `count` instructions that has not been taken, or NULL. They must
 * be of one run. */
static inline const ff_access *track_access(struct track *track, unsigned count)
{
    if (track->access < track->accesses_end)
        return track->access->instruction < track->index + count ? track->access : NULL;
    bool may_go_on = track->index + count == track->end && track->next_run == SIZE_MAX;
    return may_go_on ? track_more_accesses(track) : NULL;
}

static inline void track_take_access(struct track *track)
{
    track->access++;
}

/* Passes `count` instructions of the run. */
void track_advance(struct track *track, unsigned count);

/* Goes on until it stands before `target` in this call of the function, or has left the function,
 * or is resumed. `target` may be NULL. */
void track_skip_to(struct track *track, const struct flow_node *target);
/* Passes the signal handler that starts here. */
void track_skip_handler(struct track *track);

/* Whether a vector instruction reached into the stack, or to what lies above it. A masked one,
 * known by its first byte, does so in narrow lanes. */
static inline bool track_is_wide_stack_access(const struct track *track, const ff_access *access)
{
    const uint8_t evex_prefix = 0x62;
    return access->address - (track->stack_before - 4096) < 1 << 27 &&
           (access->size >= 16 ||
            track->run.block->instructions[access->instruction].bytes[0] == evex_prefix);
}
