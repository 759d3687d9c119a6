/* exploring.h: what the explorer's files share. */
#pragma once

#include "record/recorder.h"
#include "replay/explorer/checkpoints.h"
#include "replay/explorer/trap_search.h"
#include "replay/explorer/written_pages.h"

/* In work. A step back replays from the nearest checkpoint, so that must be close. */
#define CLOSE_ENOUGH ((uint64_t)1 << 21)

/* A replayer, and how much of the script it has been sent. */
struct runner {
    struct replayer *replayer;
    struct point point;
};

struct explorer {
    const ff_image *image;
    const GArray *ranges; /* all that the program ever maps */
    struct record_options options;
    struct recorder recorder; /* for its channel, and to store excerpts */
    struct survey survey;
    struct script script;
    struct replayers *replayers;
    struct checkpoints checkpoints;
    struct written_pages written;
    struct runner runner;   /* at the present point */
    struct point forked_at; /* where the runner was last copied, or was made as a copy */
    struct replayer *copy;  /* or NULL */
    uint64_t faults;        /* the runner's, at its last checkpoint */
};

static inline bool explorer_has_failed(const struct explorer *explorer)
{
    return explorer->replayers->status != FF_OK;
}

/* ---- explorer.c ---- */

/* Leaves no more checkpoints than a run does. */
void explorer_seek_plainly(struct explorer *explorer, struct point to);
/* At the present point. */
void explorer_add_checkpoint(struct explorer *explorer);
/* A copy of the runner, or of a checkpoint. Its replayer is NULL on failure. */
struct runner explorer_fork(struct explorer *explorer);
struct runner explorer_fork_checkpoint(struct explorer *explorer, guint index);

/* ---- runner.c ---- */

/* It halts at hit number `last_hit`, unless that is 0. `search` may be NULL, for no traps. */
void runner_set_traps(struct explorer *explorer, struct replayer *replayer,
                      const struct trap_search *search, uint64_t last_hit);
bool runner_has_halted(const struct runner *runner);
/* Sends the script on towards `to`, as far as it can without waiting. Returns whether the replayer
 * has got there, or has halted or failed. */
bool runner_feed(struct explorer *explorer, struct runner *runner, struct point to);
/* For a few milliseconds at most, until it needs feeding or is done. */
void runner_wait(struct explorer *explorer, const struct runner *runner, struct point to);
/* Both of those, until it is done. */
void runner_go(struct explorer *explorer, struct runner *runner, struct point to);
/* Its latest, which must lie between the two points. */
struct feed_hit runner_hit(struct explorer *explorer, const struct runner *runner,
                           struct point from, struct point to);
