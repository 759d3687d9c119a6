/* survey.h: what must be known of a recording's address spaces before any of them is replayed. */
#pragma once

#include "trace/inputs.h"
#include "trace/recording/recording.h"

#include <glib.h>

struct range {
    uint64_t start, end;
};

struct replayer;

struct logged_space {
    /* The one that exec made, which this one is or descends from by forks. One replayer starts for
     * it, and forks as the program did. */
    struct logged_space *founder;
    /* Of a founder: all that it and its descendants ever map, by address; and its first code. */
    GArray *ranges;
    uint64_t code_address;
    uint64_t last_order; /* of its last slice to replay */

    /* As the replay goes. */
    struct replayer *replayer;
    uint64_t turns;
    bool has_begun, is_over;
};

struct survey {
    struct logged_space *spaces; /* by the index of the image that each began with */
    uint32_t image_count;
    GHashTable *forked; /* from an INPUT_FORK's token to the child's space */
};

ff_status survey_recording(ff_trace *trace, struct survey *survey, ff_error *error);
void survey_free(struct survey *survey);

static inline struct logged_space *survey_space_of(const struct survey *survey,
                                                   const ff_thread *thread)
{
    return &survey->spaces[trace_space_of(thread->image)->index];
}
