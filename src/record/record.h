/* record.h: run a program under the engine and write its trace. */
#pragma once

#include <footfall/footfall.h>

enum record_marks { RECORD_MARKS_IF_PRESENT, RECORD_MARKS_OBEY, RECORD_MARKS_IGNORE };

struct record_options {
    char *const *argv;  /* argv[0] is looked up in PATH */
    const char *output; /* may hold %p, %q{VARIABLE} and %% */
    ff_level level;
    const char *function, *module; /* NULL for any */
    uint64_t skip;
    uint64_t length; /* 0 for no limit */
    enum record_marks marks;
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
