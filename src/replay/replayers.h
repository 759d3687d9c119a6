/* replayers.h: start replayer processes, keep their lanes filled, and see how they end.
 *
 * The first failure sticks, and makes all later calls do nothing. */
#pragma once

#include "channel/feed.h"
#include "replay/survey.h"

struct replayer {
    struct feed_lane *lane;
    uint32_t head;
    int32_t pid; /* 0 until a forked one's is known */
    int wait_status;
    bool is_in_use, has_exited;
    bool is_released; /* it has been sent all, and its lane is free once it exits */
    const ff_image *image;
};

struct replayers {
    const ff_trace *trace;
    const char *name; /* of the recording */
    int channel_id, feed_id;
    char program[PATH_MAX];
    struct feed_lane *lanes;
    struct replayer all[FEED_LANES];
    uint32_t lanes_used, released;
    int32_t group; /* the process group that all of them are in */
    /* If set, a wait asks it now and then whether to tell the replayer to halt. */
    bool (*interrupted)(void *context);
    void *context;
    void (*progress)(uint64_t done, uint64_t total); /* or NULL; waits call it */
    uint64_t sent, reported;                         /* positions */
    ff_status status;
    ff_error error;
};

struct replayers *replayers_new(const ff_trace *trace, const char *name, int channel_id);
/* Waits for those that were sent all, kills the others, and returns the first failure. */
ff_status replayers_finish(struct replayers *replayers, ff_error *error);
void replayers_fail(struct replayers *replayers, ff_status status, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Both return NULL on failure. */
struct replayer *replayer_start(struct replayers *replayers, const struct logged_space *founder,
                                const ff_image *image);
struct replayer *replayer_fork(struct replayers *replayers, struct replayer *parent,
                               const ff_image *image);

void replayer_send(struct replayers *replayers, struct replayer *replayer,
                   const struct feed_event *event, const void *data);
/* How many bytes of what it was sent it has not yet acted on. */
static inline uint32_t replayer_unread(const struct replayer *replayer)
{
    return replayer->head - __atomic_load_n(&replayer->lane->tail, __ATOMIC_SEQ_CST);
}
/* Unless no more than that are left, waits a few milliseconds at most, and returns false. */
bool replayer_wait_briefly(struct replayers *replayers, struct replayer *replayer, uint32_t unread);
/* Returns once it has acted on all that it was sent. */
void replayer_catch_up(struct replayers *replayers, struct replayer *replayer);
/* Of the slowest: the log is sent far ahead of it. */
void replayers_show_progress(struct replayers *replayers);
void replayer_release(struct replayers *replayers, struct replayer *replayer);
