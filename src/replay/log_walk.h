/* log_walk.h: read a recording's log in the trace's one order, and turn it into what a replayer
 * takes: kept files become bytes, and numbers become what they stand for. */
#pragma once

#include "channel/feed.h"
#include "replay/selection.h"
#include "replay/survey.h"

/* Where the events go. Each function gets `context`. */
struct log_sink {
    void *context;
    /* A slice of that space begins. False to pass over it. */
    bool (*enter)(void *context, struct logged_space *space, const ff_batch *slice);
    void (*take)(void *context, const struct feed_event *event, const void *data);
    /* The space under way forks that child. */
    void (*fork)(void *context, struct logged_space *child);
    /* No more of that space will come. */
    void (*end)(void *context, struct logged_space *space);
    /* Asked after each event. */
    bool (*wants_more)(void *context, uint64_t position);
};

/* The recorder has the region, and `name` is the recording's, for messages. */
ff_status log_walk(ff_trace *trace, const char *name, struct survey *survey,
                   struct recorder *recorder, const struct log_sink *sink, ff_error *error);
