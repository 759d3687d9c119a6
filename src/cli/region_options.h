/* region_options.h: the REGION options, which `record` and `expand` share. */
#pragma once

#include "cli/cli.h"
#include "trace/start.h"

struct region_options {
    struct region region;
    bool obeys_marks, ignores_marks;
};

#define OPTIONS_REGION(options)                                                                    \
    {"function",  0,                                                                               \
     OPTION_TEXT, &(options)->region.function,                                                     \
     "NAME",      "Only while this function is on the stack"},                                     \
        {"module",    0,                                                                           \
         OPTION_TEXT, &(options)->region.module,                                                   \
         "NAME",      "Only the code of this program or library"},                                 \
        {"skip",        0,                                                                         \
         OPTION_NUMBER, &(options)->region.skip,                                                   \
         "N",           "Leave out the first N instructions; numbers take k, M and G"},            \
        {"length", 0, OPTION_COUNT, &(options)->region.length, "N", "Stop after N instructions"},  \
        {"marks",     0,                                                                           \
         OPTION_FLAG, &(options)->obeys_marks,                                                     \
         NULL,        "Only between start and stop marks"},                                        \
    {                                                                                              \
        "no-marks", 0, OPTION_FLAG, &(options)->ignores_marks, NULL, "Ignore the program's marks"  \
    }

/* False, after a message, if they contradict each other. */
static inline bool region_options_finish(const struct region_options *options, const char *command,
                                         struct region *region)
{
    *region = options->region;
    region->marks = options->obeys_marks     ? MARKS_OBEY
                    : options->ignores_marks ? MARKS_IGNORE
                                             : MARKS_IF_PRESENT;
    if (options->obeys_marks && options->ignores_marks)
        cli_message("%s: --marks and --no-marks contradict each other", command);
    return !(options->obeys_marks && options->ignores_marks);
}
