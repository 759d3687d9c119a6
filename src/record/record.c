/* record.c: set a recording up, see it through, and say what it lacks. */
#include "record/program.h"
#include "record/recorder.h"
#include "util/fail.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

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
    else if (g_hash_table_add(recorder->warnings, line))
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

static unsigned worker_count(void)
{
    return MIN(core_count(), MAX_WORKERS);
}

static void choose_settings(const struct record_options *options, struct channel_settings *settings)
{
    settings->level = options->level;
    settings->by_function = options->function;
    settings->by_module = options->module;
    settings->obey_marks = options->marks == RECORD_MARKS_OBEY;
    settings->ignore_marks = options->marks == RECORD_MARKS_IGNORE;
    settings->has_skip = options->skip;
    settings->has_length = options->length;
    settings->start_time = channel_clock();
    settings->recorder_pid = getpid();
    settings->most_queued = worker_count() + 1;
}

/* Only what is touched takes memory, but a limit on address space may still refuse it. */
static bool attach_channel(struct recorder *recorder)
{
    /* The flight recorder drops whole chunks, so they must be small beside what it keeps. */
    uint64_t largest = recorder->options->last ? recorder->options->last / 2 : UINT64_MAX;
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

static int create_channel(struct recorder *recorder, ff_error *error)
{
    if (!attach_channel(recorder)) {
        describe_failure(error, "cannot create shared memory: %s", strerror(errno));
        return RECORD_FAILED;
    }
    struct channel *channel = recorder->channel;
    channel->settings = recorder->settings;
    channel->skip.left = recorder->options->skip;
    channel->length.left = recorder->options->length;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&channel->recorder_alive, &attributes);
    pthread_mutex_lock(&channel->recorder_alive);
    return 0;
}

static char *describe_region(const struct record_options *options)
{
    GString *text = g_string_new(NULL);
    if (options->function)
        g_string_append_printf(text, " --function %s", options->function);
    if (options->module)
        g_string_append_printf(text, " --module %s", options->module);
    if (options->marks == RECORD_MARKS_OBEY)
        g_string_append(text, " --marks");
    if (options->skip)
        g_string_append_printf(text, " --skip %" PRIu64, options->skip);
    if (options->length)
        g_string_append_printf(text, " --length %" PRIu64, options->length);
    if (options->last)
        g_string_append_printf(text, " --last %" PRIu64, options->last);
    return g_strchug(g_string_free(text, FALSE));
}

static bool start_file(struct recorder *recorder, struct record_result *result, ff_error *error)
{
    char *path = output_expand(recorder->options->output, recorder->program, error);
    if (!path || !output_open(&recorder->output, path, recorder->options->last, error))
        return false;
    g_strlcpy(result->path, path, sizeof result->path);
    g_autofree char *region = describe_region(recorder->options);
    uint64_t elapsed = channel_clock() - recorder->settings.start_time;
    ff_summary summary = {.start_time = (uint64_t)g_get_real_time() * 1000 - elapsed,
                          .host = g_get_host_name(),
                          .region = region};
    struct buffer record = {0};
    recorder->encoder = encoder_new(recorder->settings.level);
    if (!recorder->encoder || !encode_start(recorder->encoder, &summary, &record))
        recorder->output.error = ENOMEM;
    output_write(&recorder->output, &record);
    buffer_free(&record);
    if (!recorder->output.error)
        return true;
    describe_failure(error, "cannot write %s: %s", path, strerror(recorder->output.error));
    output_discard(&recorder->output);
    return false;
}

static void warn_of_empty_regions(struct recorder *recorder)
{
    const struct record_options *options = recorder->options;
    const struct channel *channel = recorder->channel;
    if (options->function && !channel->function_was_entered)
        recorder_warn(recorder, "--function %s never matched: %s", options->function,
                      recorder->function_was_found ? "it was not called"
                                                   : "no loaded file has such a symbol");
    else if (options->module && !recorder->module_was_found)
        recorder_warn(recorder, "--module %s never matched a loaded file", options->module);
    else if (channel->waits_for_start_mark && !channel->start_mark_was_seen)
        recorder_warn(recorder, "the program reached no start mark (--no-marks records all of it)");
    else if (channel->skip.left)
        recorder_warn(recorder, "--skip %" PRIu64 ": the program ran only %" PRIu64 " instructions",
                      options->skip, options->skip - channel->skip.left);
}

static int finish_file(struct recorder *recorder, struct record_result *result, ff_error *error)
{
    struct output *output = &recorder->output;
    output_unspool(output);
    ff_summary summary = {.duration = channel_clock() - recorder->settings.start_time,
                          .dropped_instructions = output->dropped_instructions,
                          .incomplete = recorder->incomplete ? recorder->incomplete : ""};
    struct buffer record = {0};
    if (!encode_end(recorder->encoder, &summary, &record) && !output->error)
        output->error = ENOMEM;
    output_write(output, &record);
    buffer_free(&record);
    output_close(output);
    result->instructions = output->instructions;
    result->file_size = output->size;
    if (!output->error)
        return 0;
    describe_failure(error,
                     "cannot write %s: %s; it holds the first %" PRIu64
                     " instructions, and the program ran on "
                     "unrecorded",
                     result->path, strerror(output->error), output->instructions);
    return RECORD_FAILED;
}

/* Else a pipe that the program closes would stay open here. The recorder's own descriptors are
 * all close-on-exec, and it keeps standard error for its messages. */
static void drop_inherited_files(void)
{
    g_autoptr(GDir) open_files = g_dir_open("/proc/self/fd", 0, NULL);
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (const char *name; open_files && (name = g_dir_read_name(open_files));) {
        int file = (int)g_ascii_strtoll(name, NULL, 10);
        if (file != STDERR_FILENO && fcntl(file, F_GETFD) == 0)
            dup2(null, file);
    }
    close(null);
}

static void see_through(struct recorder *recorder, struct record_result *result)
{
    drop_inherited_files();
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) /* a descriptor watches each process */
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    recorder->images = g_array_new(FALSE, FALSE, sizeof(struct image));
    recorder->already_gone = g_array_new(FALSE, FALSE, sizeof(int32_t));
    modules_start(recorder);
    recorder->warnings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    recorder->watched = g_hash_table_new(NULL, NULL);
    recorder->epoll = epoll_create1(EPOLL_CLOEXEC);
    pipeline_start(recorder, worker_count());
    GThread *intake = g_thread_new("intake", intake_thread, recorder);

    result->wait_status = watch_until_done(recorder, recorder->program);

    g_mutex_lock(&recorder->lock);
    recorder->is_finishing = true;
    intake_drain(recorder);
    images_bury_all(recorder);
    if (!recorder->images->len)
        recorder_mark_incomplete(recorder, "the program ended before its first instruction");
    g_mutex_unlock(&recorder->lock);
    channel_ring_doorbell(recorder->channel);
    g_thread_join(intake);
    pipeline_finish(recorder);
    warn_of_empty_regions(recorder);
}

int record_program(const struct record_options *options, struct record_result *result,
                   ff_error *error)
{
    static struct recorder recorder; /* lives as long as the process, like its signal mask */
    static struct program program;
    recorder.options = options;
    choose_settings(options, &recorder.settings);
    int status = program_find(options->argv, &program, error);
    if (status == 0)
        status = program_find_engine(recorder.settings.engine_path, error);
    if (status != 0)
        return status;

    sigset_t taken, inherited_mask;
    struct sigaction inherited_action;
    watch_signal_set(&taken);
    sigprocmask(SIG_BLOCK, &taken, &inherited_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited_action);
    status = create_channel(&recorder, error);
    if (status == 0)
        status = program_fork(&program, recorder.settings.engine_path, recorder.channel_id,
                              &inherited_mask, &inherited_action, error);
    if (status != 0)
        return status;
    recorder.program = program.pid;
    bool has_file = start_file(&recorder, result, error);
    program_release(&program, has_file);
    if (!has_file)
        return RECORD_FAILED;
    see_through(&recorder, result);
    return finish_file(&recorder, result, error);
}

void record_exit_like(int wait_status)
{
    if (WIFSIGNALED(wait_status)) {
        int number = WTERMSIG(wait_status);
        sigset_t set;
        sigemptyset(&set);
        sigaddset(&set, number);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}); /* the recorder's core is of no use */
        signal(number, SIG_DFL);
        raise(number);
        sigprocmask(SIG_UNBLOCK, &set, NULL);
    }
    _exit(WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status));
}
