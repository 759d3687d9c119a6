/* whole.c: the jobs that replay a recording once, from its start. */
#include "expander/jobs.h"
#include "replay/expand.h"

ff_status job_expand(ff_trace *trace, const char *name, ff_error *error)
{
    ff_replay_options asked;
    caller_receive(&asked, sizeof asked);
    const struct expand_options options = {.level = asked.level,
                                           .output = EXPANDER_FILE,
                                           .region = {.skip = asked.from, .length = asked.count},
                                           .progress = caller_report_progress};
    return expand_recording(trace, name, &options, &(uint64_t){0}, error);
}

ff_status job_check(ff_trace *trace, const char *name, ff_error *error)
{
    const struct expand_options options = {.output = -1, .progress = caller_report_progress};
    return expand_recording(trace, name, &options, &(uint64_t){0}, error);
}
