/* session.c: what a recording and an expansion both do: set up the channel and the threads that
 * empty it, begin and end the file, and say what it lacks. */
#include "record/recorder.h"
#include "util/fail.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <sys/shm.h>

#define MAX_WORKERS 8 /* each has buffers of its own */
#define MAX_CORES 64
#define MAX_WARNINGS 20
#define FEWEST_SMALL_SLOTS 64

void recorder_mark_incomplete(struct recorder *recorder, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!recorder->incomplete)
        recorder->incomplete = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

void recorder_warn(struct recorder *recorder, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (g_hash_table_size(recorder->warnings) >= MAX_WARNINGS)
        g_free(line);
    else if (g_hash_table_add(recorder->warnings, line) && recorder->options->warn)
        recorder->options->warn(line);
}

void recorder_give_up(struct recorder *recorder)
{
    recorder->has_given_up = true;
    __atomic_store_n(&recorder->channel->recorder_gave_up, 1, __ATOMIC_SEQ_CST);
}

static unsigned core_count(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? MIN(CPU_COUNT(&allowed), MAX_CORES)
                                                               : MAX_CORES;
}

static unsigned worker_count(const struct recorder *recorder)
{
    return recorder->options->is_streamed ? 1 : MIN(core_count(), MAX_WORKERS);
}

void recorder_choose_settings(struct recorder *recorder, const struct record_options *options)
{
    /* With inputs, all is logged, and the region is cut when the log is replayed. */
    static const struct region whole = {.marks = MARKS_IGNORE};
    const struct region *region = options->inputs ? &whole : &options->region;
    struct channel_settings *settings = &recorder->settings;
    recorder->options = options;
    recorder->region = region;
    settings->logs_inputs = options->inputs != INPUTS_NONE;
    settings->logs_runs = options->inputs != INPUTS_ALONE;
    settings->is_streamed = options->is_streamed;
    settings->cpu_level = options->cpu_level;
    settings->has_chaos = options->has_chaos;
    settings->chaos_seed = options->chaos_seed;
    settings->level = options->level;
    settings->by_function = region->function;
    settings->by_module = region->module;
    settings->obey_marks = region->marks == MARKS_OBEY;
    settings->ignore_marks = region->marks == MARKS_IGNORE;
    settings->has_skip = region->skip;
    settings->has_length = region->length;
    settings->start_time = channel_clock();
    settings->recorder_pid = getpid();
    settings->most_queued = worker_count(recorder) + 1;
}

/* Only what is touched takes memory, but a limit on address space may still refuse it. */
static bool attach_channel(struct recorder *recorder)
{
    /* The flight recorder drops whole chunks, so they must be small beside what it keeps. */
    uint64_t largest = recorder->options->last ? recorder->options->last / 2 : UINT64_MAX;
    if (recorder->options->is_streamed)
        largest = STREAMED_BUFFER_SIZE;
    struct rlimit address_space = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &address_space);
    for (unsigned small = CHANNEL_MAX_SLOTS; small >= FEWEST_SMALL_SLOTS; small /= 2) {
        channel_plan(&recorder->settings, (const uint32_t[]){core_count() * 2 + 4, small}, largest);
        if (small > FEWEST_SMALL_SLOTS && recorder->settings.size > address_space.rlim_cur / 8)
            continue;
        recorder->channel_id =
            shmget(IPC_PRIVATE, recorder->settings.size, IPC_CREAT | SHM_NORESERVE | 0600);
        if (recorder->channel_id < 0)
            continue;
        recorder->channel = shmat(recorder->channel_id, NULL, 0);
        /* It then vanishes with its last user, and Linux still lets new ones attach. */
        shmctl(recorder->channel_id, IPC_RMID, NULL);
        if ((intptr_t)recorder->channel != -1)
            return true;
    }
    return false;
}

bool recorder_create_channel(struct recorder *recorder, ff_error *error)
{
    if (!attach_channel(recorder)) {
        describe_failure(error, "cannot create shared memory: %s", strerror(errno));
        recorder->channel = NULL;
        return false;
    }
    struct channel *channel = recorder->channel;
    channel->settings = recorder->settings;
    channel->skip.left = recorder->region->skip;
    channel->length.left = recorder->region->length;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&channel->recorder_alive, &attributes);
    pthread_mutex_lock(&channel->recorder_alive);
    return true;
}

void recorder_close_channel(struct recorder *recorder)
{
    if (!recorder->channel)
        return;
    pthread_mutex_unlock(&recorder->channel->recorder_alive);
    shmdt(g_steal_pointer(&recorder->channel));
    encoder_free(g_steal_pointer(&recorder->encoder));
}

char *recorder_describe_region(const struct record_options *options)
{
    GString *text = g_string_new(NULL);
    if (options->region.function)
        g_string_append_printf(text, " --function %s", options->region.function);
    if (options->region.module)
        g_string_append_printf(text, " --module %s", options->region.module);
    if (options->region.marks == MARKS_OBEY)
        g_string_append(text, " --marks");
    if (options->region.skip)
        g_string_append_printf(text, " --skip %" PRIu64, options->region.skip);
    if (options->region.length)
        g_string_append_printf(text, " --length %" PRIu64, options->region.length);
    if (options->last)
        g_string_append_printf(text, " --last %" PRIu64, options->last);
    return g_strchug(g_string_free(text, FALSE));
}

void recorder_write_start(struct recorder *recorder, const ff_summary *summary,
                          const struct recording *recording)
{
    struct buffer record = {0};
    encoder_free(recorder->encoder);
    recorder->encoder = encoder_new(recorder->settings.level);
    if (!recorder->encoder || !encode_start(recorder->encoder, summary, recording, &record))
        recorder->output.error = ENOMEM;
    output_write(&recorder->output, &record);
    buffer_free(&record);
}

void recorder_write_end(struct recorder *recorder, const ff_summary *summary)
{
    struct buffer record = {0};
    bool marks_matter = recorder->options->inputs && recorder->channel->marks_matter &&
                        recorder->options->region.marks != MARKS_IGNORE;
    if (!encode_end(recorder->encoder, summary, marks_matter, &record) && !recorder->output.error)
        recorder->output.error = ENOMEM;
    output_write(&recorder->output, &record);
    buffer_free(&record);
}

void recorder_start_threads(struct recorder *recorder)
{
    recorder->images = g_array_new(FALSE, FALSE, sizeof(struct image));
    recorder->already_gone = g_array_new(FALSE, FALSE, sizeof(int32_t));
    modules_start(recorder);
    recorder->warnings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    recorder->watched = g_hash_table_new(NULL, NULL);
    pipeline_start(recorder, worker_count(recorder));
    recorder->intake = g_thread_new("intake", intake_thread, recorder);
}

void recorder_catch_up(struct recorder *recorder)
{
    g_mutex_lock(&recorder->lock);
    intake_drain(recorder);
    g_mutex_unlock(&recorder->lock);
    pipeline_catch_up(recorder);
}

void recorder_stop_threads(struct recorder *recorder)
{
    g_mutex_lock(&recorder->lock);
    recorder->is_finishing = true;
    intake_drain(recorder);
    images_bury_all(recorder);
    g_mutex_unlock(&recorder->lock);
    channel_ring_doorbell(recorder->channel);
    g_thread_join(recorder->intake);
    pipeline_finish(recorder);
}

void recorder_warn_of_empty_regions(struct recorder *recorder)
{
    const struct record_options *options = recorder->options;
    const struct channel *channel = recorder->channel;
    if (options->region.function && !channel->function_was_entered)
        recorder_warn(recorder, "--function %s never matched: %s", options->region.function,
                      recorder->function_was_found ? "it was not called"
                                                   : "no loaded file has such a symbol");
    else if (options->region.module && !recorder->module_was_found)
        recorder_warn(recorder, "--module %s never matched a loaded file", options->region.module);
    else if (channel->waits_for_start_mark && !channel->start_mark_was_seen)
        recorder_warn(recorder, "the program reached no start mark (--no-marks records all of it)");
    else if (channel->skip.left)
        recorder_warn(recorder, "--skip %" PRIu64 ": the program ran only %" PRIu64 " instructions",
                      options->region.skip, options->region.skip - channel->skip.left);
}
