/* expansion.c: get the instructions of a recording, by having it replayed into a nameless file. */
#include "trace/recording/expander_call.h"
#include "trace/trace.h"

#include <unistd.h>

static ff_status run_job(const ff_trace *trace, enum expander_job job,
                         const ff_replay_options *options, int output, ff_error *error)
{
    struct expander expander;
    ff_status status = expander_start(trace, job, output, -1, &expander, error);
    if (status != FF_OK)
        return status;
    if (options)
        expander_send(expander.socket, options, sizeof *options);
    status = expander_await(&expander, error);
    expander_stop(&expander);
    return status;
}

ff_status trace_check_replay(const ff_trace *trace, ff_error *error)
{
    return run_job(trace, JOB_CHECK, NULL, -1, error);
}

static void take_summary(ff_trace *trace, bool is_window)
{
    ff_summary *summary = &trace->summary;
    const ff_summary *stored = &trace->expansion->summary;
    summary->level = stored->level;
    if (is_window)
        return;
    summary->instructions = stored->instructions;
    summary->calls = stored->calls;
    summary->syscalls = stored->syscalls;
    summary->signals = stored->signals;
    if (stored->level == FF_LEVEL_FLOW)
        return; /* its accesses were not counted, which is not to say that there were none */
    summary->loads = stored->loads;
    summary->stores = stored->stores;
    summary->modifies = stored->modifies;
}

static ff_status expand(ff_trace *trace, ff_replay_options options, ff_error *error)
{
    /* What a process stored after it fell back can be neither cut nor thinned. */
    if (trace->fallbacks.size)
        options.level = FF_LEVEL_FULL;
    if (trace->fallbacks.size || trace_needs_replay_to_count(trace))
        options.from = options.count = 0;
    options = expander_window(trace, options);

    int file;
    ff_trace *expansion = NULL;
    ff_status status = expander_create_file(&file, error);
    if (status != FF_OK)
        return status;
    status = run_job(trace, JOB_EXPAND, &options, file, error);
    if (status != FF_OK) {
        close(file);
        return status;
    }
    trace->is_window = options.from || options.count;
    status = trace_open_expansion(trace, file, options.from, &expansion, error);
    if (status != FF_OK)
        return status;
    __atomic_store_n(&trace->expansion, expansion, __ATOMIC_RELEASE);
    take_summary(trace, trace->is_window);
    return FF_OK;
}

void ff_trace_on_progress(ff_trace *trace, void (*progress)(uint64_t done, uint64_t total))
{
    trace->progress = progress;
}

ff_status ff_trace_replay(ff_trace *trace, const ff_replay_options *options, ff_error *error)
{
    if (!trace->summary.is_replay)
        return FF_OK;
    if (options->level > FF_LEVEL_FULL)
        return FAIL(error, FF_ERR_ARGUMENT, "there is no level %d", options->level);
    pthread_mutex_lock(&trace->replay_lock);
    if (!trace->expansion && trace->replay_status == FF_OK)
        trace->replay_status = expand(trace, *options, &trace->replay_failure);
    pthread_mutex_unlock(&trace->replay_lock);
    return trace->replay_status == FF_OK
               ? FF_OK
               : FAIL(error, trace->replay_status, "%s", trace->replay_failure.text);
}

ff_status trace_with_runs(const ff_trace *trace, ff_trace **stored, ff_error *error)
{
    *stored = (ff_trace *)trace;
    if (!trace->summary.is_replay)
        return FF_OK;
    ff_status status =
        __atomic_load_n(&trace->expansion, __ATOMIC_ACQUIRE)
            ? FF_OK
            : ff_trace_replay(*stored, &(ff_replay_options){.level = FF_LEVEL_FULL}, error);
    if (status == FF_OK)
        *stored = trace->expansion;
    return status;
}
