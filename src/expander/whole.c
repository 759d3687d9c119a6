/* whole.c: the jobs that replay a recording once, from its start. */
#include "expander/jobs.h"

struct expand_options options_of_output(bool is_streamed)
{
    ff_replay_options asked;
    caller_receive(&asked, sizeof asked);
    return (struct expand_options){.level = asked.level,
                                   .output = EXPANDER_FILE,
                                   .is_streamed = is_streamed,
                                   .region = {.skip = asked.from, .length = asked.count},
                                   .progress = is_streamed ? NULL : caller_report_progress};
}

static ff_status write_trace(ff_trace *trace, const char *name, bool is_streamed, ff_error *error)
{
    const struct expand_options options = options_of_output(is_streamed);
    return expand_recording(trace, name, &options, &(uint64_t){0}, error);
}

ff_status job_expand(ff_trace *trace, const char *name, ff_error *error)
{
    return write_trace(trace, name, false, error);
}

ff_status job_stream(ff_trace *trace, const char *name, ff_error *error)
{
    return write_trace(trace, name, true, error);
}

ff_status job_check(ff_trace *trace, const char *name, ff_error *error)
{
    const struct expand_options options = {.output = -1, .progress = caller_report_progress};
    return expand_recording(trace, name, &options, &(uint64_t){0}, error);
}
