/* expansion.c: get the instructions of a recording, by having it replayed into a nameless file. */
#include "trace/recording/expander_call.h"
#include "trace/trace.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK_ONLY (-1)

/* It lies at a fixed place from the file that this code is in: the library, or a program. */
static void find_expander(char path[PATH_MAX])
{
    Dl_info unused;
    struct link_map *self = NULL;
    char file[PATH_MAX] = "";
    dladdr1((void *)find_expander, &unused, (void **)&self, RTLD_DL_LINKMAP);
    if (!realpath(self && self->l_name[0] ? self->l_name : "/proc/self/exe", file))
        file[0] = 0;
    snprintf(path, PATH_MAX, "%s/%s", dirname(file), EXPANDER_FROM_LIBRARY);
}

static ff_status start_expander(const ff_trace *trace, int level, const ff_replay_options *options,
                                int output, int reports, pid_t *child, ff_error *error)
{
    char path[PATH_MAX], numbers[3][24];
    find_expander(path);
    snprintf(numbers[0], sizeof numbers[0], "%d", level);
    snprintf(numbers[1], sizeof numbers[1], "%" PRIu64, options->from);
    snprintf(numbers[2], sizeof numbers[2], "%" PRIu64, options->count);
    char *arguments[] = {path, trace->path, numbers[0], numbers[1], numbers[2], NULL};

    /* First out of the way, since one descriptor may have the number that is meant for another. */
    const int given[] = {trace->file, output, reports};
    int spare = EXPANDER_REPORTS + 1;
    for (int i = 0; i < 3; i++)
        spare = given[i] >= spare ? given[i] + 1 : spare;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < 3; i++)
        posix_spawn_file_actions_adddup2(&actions, given[i], spare + i);
    for (int i = 0; i < 3; i++)
        posix_spawn_file_actions_adddup2(&actions, spare + i, EXPANDER_RECORDING + i);
    posix_spawn_file_actions_addclosefrom_np(&actions, EXPANDER_REPORTS + 1);
    int failure = posix_spawn(child, path, &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return failure ? FAIL(error, FF_ERR_IO, "cannot run %s: %s", path, strerror(failure)) : FF_OK;
}

static ff_status run_expander(const ff_trace *trace, int level, const ff_replay_options *options,
                              int output, ff_error *error)
{
    int ends[2];
    pid_t child;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return FAIL(error, FF_ERR_IO, "cannot replay %s: %s", trace->path, strerror(errno));
    ff_status status = start_expander(trace, level, options, output < 0 ? ends[1] : output, ends[1],
                                      &child, error);
    close(ends[1]);
    struct expander_report report = {0};
    while (status == FF_OK && !report.is_final &&
           TEMP_FAILURE_RETRY(read(ends[0], &report, sizeof report)) == sizeof report)
        if (trace->progress && !report.is_final)
            trace->progress(report.done, report.total);
    close(ends[0]);
    if (status != FF_OK)
        return status;
    TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    if (!report.is_final)
        return FAIL(error, FF_ERR_IO, "the replay of %s was killed", trace->path);
    return report.status == FF_OK ? FF_OK : FAIL(error, report.status, "%s", report.error.text);
}

ff_status trace_check_replay(const ff_trace *trace, ff_error *error)
{
    return run_expander(trace, CHECK_ONLY, &(ff_replay_options){0}, -1, error);
}

static ff_status create_scratch_file(int *file, ff_error *error)
{
    const char *folder = secure_getenv("TMPDIR");
    char path[PATH_MAX];
    folder = folder && folder[0] ? folder : P_tmpdir;
    snprintf(path, sizeof path, "%s/footfall-XXXXXX", folder);
    if ((*file = mkostemp(path, O_CLOEXEC)) < 0)
        return FAIL(error, FF_ERR_IO, "cannot create a file in %s (TMPDIR) to replay into: %s",
                    folder, strerror(errno));
    unlink(path);
    return FF_OK;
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
    /* One more instruction at each end keeps the events that mark the cut out of the window. */
    uint64_t margin = options.from > 0;
    options.from -= margin;
    if (options.count && options.count < trace->summary.instructions)
        options.count += margin + 1;
    else
        options.count = 0;

    int file;
    ff_trace *expansion = NULL;
    ff_status status = create_scratch_file(&file, error);
    if (status != FF_OK)
        return status;
    status = run_expander(trace, (int)options.level, &options, file, error);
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
