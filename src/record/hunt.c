/* hunt.c: a recorder takes over its process, so each run has a child of its own. That writes a
 * draft, and this process decides whether the draft becomes the trace. */
#include "record/hunt.h"

#include "record/output.h"
#include "util/fail.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* In memory that is shared with the child. */
struct report {
    int status;
    struct record_result result;
    ff_error error;
};

/* What each run must start with. */
struct inheritance {
    sigset_t mask;
    struct sigaction child_action;
    off_t input_offset; /* -1 unless standard input can be read again */
};

/* All but those that stop the job, which this process obeys as any other does. */
static sigset_t taken_signals(void)
{
    sigset_t set;
    sigfillset(&set);
    sigdelset(&set, SIGTSTP);
    sigdelset(&set, SIGTTIN);
    sigdelset(&set, SIGTTOU);
    sigdelset(&set, SIGCONT);
    return set;
}

static bool ends_hunt(int signal)
{
    struct sigaction action;
    return (signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT ||
            signal == SIGPIPE) &&
           sigaction(signal, NULL, &action) == 0 && action.sa_handler != SIG_IGN;
}

/* The terminal's signals have reached the run already. What the program sends its parent is not
 * meant for the hunt. */
static void take_signal(struct hunt *hunt, const siginfo_t *info, pid_t child)
{
    if (info->si_signo == SIGCHLD || (child && info->si_code <= SI_USER && info->si_pid == child))
        return;
    if (ends_hunt(info->si_signo))
        hunt->stopped_by = info->si_signo;
    if (child && info->si_code != SI_KERNEL)
        kill(child, info->si_signo);
}

static void take_pending_signals(struct hunt *hunt)
{
    sigset_t taken = taken_signals();
    for (siginfo_t info; sigtimedwait(&taken, &info, &(struct timespec){0}) > 0;)
        take_signal(hunt, &info, 0);
}

static void await_run(struct hunt *hunt, pid_t child)
{
    sigset_t taken = taken_signals();
    siginfo_t info;
    while (waitpid(child, NULL, WNOHANG) == 0)
        if (sigwaitinfo(&taken, &info) > 0)
            take_signal(hunt, &info, child);
    while (sigtimedwait(&taken, &info, &(struct timespec){0}) > 0)
        if (info.si_code > SI_USER || info.si_pid != child)
            take_signal(hunt, &info, 0);
}

static void run_once(struct hunt *hunt, const struct record_options *options,
                     const struct inheritance *inherited, struct report *report)
{
    *report = (struct report){.status = RECORD_FAILED};
    describe_failure(&report->error, "the recorder was killed");
    if (inherited->input_offset >= 0)
        lseek(STDIN_FILENO, inherited->input_offset, SEEK_SET);
    pid_t child = fork();
    if (child == 0) {
        sigaction(SIGCHLD, &inherited->child_action, NULL);
        sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
        report->status = record_program(options, &report->result, &report->error);
        _exit(0);
    }
    if (child < 0)
        describe_failure(&report->error, "cannot start a process: %s", strerror(errno));
    else
        await_run(hunt, child);
}

static int run_until_failure(struct hunt *hunt, struct record_options options,
                             const struct inheritance *inherited, struct report *report)
{
    const struct record_result *result = &report->result;
    options.writes_draft = true;
    for (; !hunt->stopped_by && (!hunt->most_runs || hunt->passed < hunt->most_runs);
         options.chaos_seed++) {
        run_once(hunt, &options, inherited, report);
        bool counts = !hunt->stopped_by && report->status == 0;
        hunt->has_failure = counts && (result->wait_status || result->timed_out);
        if (hunt->has_failure)
            return output_adopt_draft(result->draft, result->path, &report->error) ? 0
                                                                                   : RECORD_FAILED;
        if (*result->draft)
            unlink(result->draft);
        if (!counts)
            return hunt->stopped_by ? 0 : report->status;
        hunt->passed++;
        hunt->on_pass(hunt);
        take_pending_signals(hunt);
    }
    return 0;
}

int hunt_for_failure(struct hunt *hunt, const struct record_options *options,
                     struct record_result *result, ff_error *error)
{
    struct report *report =
        mmap(NULL, sizeof *report, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (report == MAP_FAILED) {
        describe_failure(error, "cannot create shared memory: %s", strerror(errno));
        return RECORD_FAILED;
    }
    struct inheritance inherited = {.input_offset = lseek(STDIN_FILENO, 0, SEEK_CUR)};
    sigset_t taken = taken_signals();
    sigprocmask(SIG_BLOCK, &taken, &inherited.mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited.child_action);
    int status = run_until_failure(hunt, *options, &inherited, report);
    *result = report->result;
    *error = report->error;
    munmap(report, sizeof *report);
    return status;
}
