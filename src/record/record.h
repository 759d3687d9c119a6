/* record.h: run a program under the engine and write its trace. */
#pragma once

#include "record/options.h"

struct record_result {
    int wait_status;  /* the program's, if it ran */
    char path[4096];  /* of the trace */
    char draft[4096]; /* where it is for now, if a draft was asked for */
    bool timed_out;
    int crash_signal; /* of any of its processes, or 0 */
    uint64_t instructions, file_size;
};

/* Returns 0, or one of the statuses of options.h with its cause in `error`. */
int record_program(const struct record_options *options, struct record_result *result,
                   ff_error *error);

/* Ends this process by the same status or signal as the program. */
_Noreturn void record_exit_like(int wait_status);
