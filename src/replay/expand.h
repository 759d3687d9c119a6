/* expand.h: replay a recording, and write a stored trace of what it does. */
#pragma once

#include "channel/channel.h"
#include "trace/recording/recording.h"

struct expand_options {
    ff_level level;
    int output;           /* a descriptor, or -1 only to check the replay */
    bool is_streamed;     /* the output is read as it comes: see trace/recording/stream.h */
    struct region region; /* if it has no options, the recording's own holds */
    /* If there are any, only these parts of the region are stored. Each skips from the last. */
    const struct region_part *parts;
    uint32_t part_count;
    void (*progress)(uint64_t done, uint64_t total); /* or NULL */
    void (*warn)(const char *message);               /* likewise */
    bool has_probes;
    int post_id;             /* then, of the shared memory that has their plan */
    const ff_image *program; /* as in feed_options */
};

/* Waits for any child of this process, so the caller must have none. `name` is for messages. */
ff_status expand_recording(ff_trace *trace, const char *name, const struct expand_options *options,
                           uint64_t *instructions, ff_error *error);

/* Fails, naming it, if this processor lacks a feature that the recorded program was shown. */
ff_status recording_check_processor(const ff_trace *trace, const char *name, ff_error *error);
