/* record.c: start the program, see its recording through, and end as it did. */
#include "record/record.h"

#include "record/program.h"
#include "record/recorder.h"
#include "util/fail.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static bool start_file(struct recorder *recorder, struct record_result *result, ff_error *error)
{
    const struct record_options *options = recorder->options;
    char *path = output_expand(options->output, recorder->program, error);
    if (!path)
        return false;
    g_strlcpy(result->path, path, sizeof result->path);
    if (!(options->writes_draft ? output_open_draft : output_open)(&recorder->output, path,
                                                                   options->last, error))
        return false;
    if (options->writes_draft)
        g_strlcpy(result->draft, recorder->output.path, sizeof result->draft);
    g_autofree char *region = recorder_describe_region(recorder->options);
    uint64_t elapsed = channel_clock() - recorder->settings.start_time;
    ff_summary summary = {.start_time = (uint64_t)g_get_real_time() * 1000 - elapsed,
                          .host = g_get_host_name(),
                          .region = region,
                          .has_chaos = options->has_chaos,
                          .chaos_seed = options->chaos_seed};
    struct recording recording = {options->inputs, .region = options->region};
    if (options->inputs) /* CPUID is slow in a virtual machine */
        recording.cpu = cpu_model_here(options->cpu_level);
    recorder_write_start(recorder, &summary, &recording);
    if (!recorder->output.error)
        return true;
    describe_failure(error, "cannot write %s: %s", result->path, strerror(recorder->output.error));
    output_discard(&recorder->output);
    return false;
}

static int finish_file(struct recorder *recorder, struct record_result *result, ff_error *error)
{
    struct output *output = &recorder->output;
    output_unspool(output);
    ff_summary summary = {.duration = channel_clock() - recorder->settings.start_time,
                          .dropped_instructions = output->dropped_instructions,
                          .incomplete = recorder->incomplete ? recorder->incomplete : ""};
    recorder_write_end(recorder, &summary);
    output_close(output);
    result->instructions = output->instructions;
    result->file_size = output->size;
    result->crash_signal = recorder->crash_signal;
    result->timed_out = recorder->timed_out_at;
    if (!output->error)
        return 0;
    if (recorder->options->writes_draft)
        describe_failure(error, "cannot write %s: %s", result->path, strerror(output->error));
    else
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
    recorder->epoll = epoll_create1(EPOLL_CLOEXEC);
    recorder_start_threads(recorder);

    result->wait_status = watch_until_done(recorder, recorder->program);
    witness_stop(&recorder->witness);

    recorder_stop_threads(recorder);
    if (!recorder->images->len)
        recorder_mark_incomplete(recorder, "the program ended before its first instruction");
    if (!recorder->options->inputs)
        recorder_warn_of_empty_regions(recorder);
}

int record_program(const struct record_options *options, struct record_result *result,
                   ff_error *error)
{
    static struct recorder recorder; /* lives as long as the process, like its signal mask */
    static struct program program;
    recorder_choose_settings(&recorder, options);
    int status = program_find(options->argv, &program, error);
    if (status == 0)
        status = program_find_helper("footfall-engine", recorder.settings.engine_path, error);
    if (status != 0)
        return status;

    sigset_t taken, inherited_mask;
    struct sigaction inherited_action;
    sigfillset(&taken);
    sigprocmask(SIG_BLOCK, &taken, &inherited_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited_action);
    witness_start(&recorder.witness);
    if (!recorder_create_channel(&recorder, error))
        return RECORD_FAILED;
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
