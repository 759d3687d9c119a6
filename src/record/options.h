/* options.h: what a recording is asked to do, and the statuses with which it can fail. */
#pragma once

#include "trace/start.h"

struct record_options {
    char *const *argv;  /* argv[0] is looked up in PATH */
    const char *output; /* may hold %p, %q{VARIABLE} and %% */
    ff_level level;
    enum inputs_kind inputs; /* with any, the level is FF_LEVEL_FULL */
    unsigned cpu_level;      /* with inputs: the x86-64 level that the program sees, or 0 */
    struct region region;
    uint64_t last;  /* bytes of chunks to keep; 0 for all */
    bool has_chaos; /* needs FF_LEVEL_FULL, where threads take turns */
    uint64_t chaos_seed;
    uint64_t timeout;  /* nanoseconds; 0 for none */
    bool writes_draft; /* a file beside the output, which is left alone */
    bool is_streamed;  /* see struct channel_settings */
    /* Gets each warning as one line, while the program may still be running. Or NULL. */
    void (*warn)(const char *message);
};

enum {
    RECORD_TIMED_OUT = 124,
    RECORD_FAILED = 125,
    RECORD_CANNOT_RUN = 126,
    RECORD_NOT_FOUND = 127
};
