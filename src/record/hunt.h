/* hunt.h: record a command again and again, and keep only the first run that fails. */
#pragma once

#include "record/record.h"

struct hunt {
    uint64_t most_runs; /* 0 for no limit */
    void (*on_pass)(const struct hunt *hunt);

    /* How it went. Run N has the seed of the options plus N - 1. */
    uint64_t passed;
    bool has_failure; /* then the result is that run's */
    int stopped_by;   /* a signal that ended the hunt, or 0 */
};

/* As record_program(). Files are left as they were unless a run fails. */
int hunt_for_failure(struct hunt *hunt, const struct record_options *options,
                     struct record_result *result, ff_error *error);
