/* record.h: run a program under the engine and write its trace. */
#pragma once

#include "trace/start.h"

struct record_options {
    char *const *argv;  /* argv[0] is looked up in PATH */
    const char *output; /* may hold %p, %q{VARIABLE} and %% */
    ff_level level;
    enum inputs_kind inputs; /* with any, the level is FF_LEVEL_FULL */
    unsigned cpu_level;      /* with inputs: the x86-64 level that the program sees, or 0 */
    struct region region;
    uint64_t last; /* bytes of chunks to keep; 0 for all */
    /* Gets each warning as one line, while the program may still be running. */
    void (*warn)(const char *message);
};

struct record_result {
    int wait_status; /* the program's, if it ran */
    char path[4096]; /* of the trace */
    uint64_t instructions, file_size;
};

enum { RECORD_FAILED = 125, RECORD_CANNOT_RUN = 126, RECORD_NOT_FOUND = 127 };

/* Returns 0, or one of the statuses above with its cause in `error`. */
int record_program(const struct record_options *options, struct record_result *result,
                   ff_error *error);

/* Ends this process by the same status or signal as the program. */
_Noreturn void record_exit_like(int wait_status);
