/* feeder.h: replay a whole recording, by sending each event of its log to the replayer of its
 * address space. Separate spaces replay at once. */
#pragma once

#include "record/recorder.h"

struct feed_options {
    const char *name;          /* of the recording, for messages */
    struct recorder *recorder; /* whose channel the replayers log to */
    void (*progress)(uint64_t done, uint64_t total);
    const ff_image *program; /* if set, only this image and its forks are replayed */
};

/* Returns once every replayer has ended. */
ff_status feeder_run(ff_trace *trace, const struct feed_options *options, ff_error *error);
