/* watch.c: wait for the program's whole tree, and stand in for it towards the shell. */
#include "record/recorder.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/pidfd.h>
#include <sys/shm.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define QUIET_WAIT_US 500000 /* before saying that other processes are still being waited for */
#define POLL_MS 20

struct watch {
    struct recorder *recorder;
    pid_t program;
    bool program_ended, user_gave_up, terminal_asked_to_stop;
    int wait_status;
};

/* Events carry the descriptor and the pid; a pid of 0 is the signal descriptor. */
static void add_to_epoll(struct recorder *recorder, int file, int32_t pid)
{
    struct epoll_event event = {.events = EPOLLIN,
                                .data.u64 = (uint64_t)file << 32 | (uint32_t)pid};
    epoll_ctl(recorder->epoll, EPOLL_CTL_ADD, file, &event);
}

void watch_process(struct recorder *recorder, int32_t pid)
{
    if (pid == recorder->program || g_hash_table_contains(recorder->watched, GINT_TO_POINTER(pid)))
        return;
    int pidfd = pidfd_open(pid, 0);
    if (pidfd >= 0) {
        g_hash_table_add(recorder->watched, GINT_TO_POINTER(pid));
        add_to_epoll(recorder, pidfd, pid);
    } else if (errno == ESRCH) {
        g_array_append_val(recorder->already_gone, pid);
    }
}

static void bury(struct recorder *recorder, int32_t pid, const int *wait_status)
{
    g_mutex_lock(&recorder->lock);
    intake_drain(recorder);
    images_bury(recorder, pid, wait_status);
    g_hash_table_remove(recorder->watched, GINT_TO_POINTER(pid));
    g_mutex_unlock(&recorder->lock);
}

static void bury_already_gone(struct recorder *recorder)
{
    g_mutex_lock(&recorder->lock);
    while (recorder->already_gone->len) {
        g_autoptr(GArray) gone = recorder->already_gone;
        recorder->already_gone = g_array_new(FALSE, FALSE, sizeof(int32_t));
        intake_drain(recorder);
        for (unsigned i = 0; i < gone->len; i++)
            images_bury(recorder, g_array_index(gone, int32_t, i), NULL);
    }
    g_mutex_unlock(&recorder->lock);
}

/* The shell sees only the recorder, so it stops by the same signal as the program did. */
static void stop_like(int signal)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    raise(signal);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
}

static bool is_terminal_stop(int signal)
{
    return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

/* Not if the program alone will be continued, or if processes that run on need the recorder. */
static bool should_stop_too(const struct watch *watch, int signal)
{
    struct recorder *recorder = watch->recorder;
    sigset_t pending;
    sigpending(&pending);
    if (watch->terminal_asked_to_stop ||
        (is_terminal_stop(signal) && sigismember(&pending, signal)))
        return true;
    g_mutex_lock(&recorder->lock);
    intake_drain(recorder);
    bool is_alone = g_hash_table_size(recorder->watched) == 0;
    g_mutex_unlock(&recorder->lock);
    return is_alone && __atomic_load_n(&recorder->channel->program_stops_itself, __ATOMIC_SEQ_CST);
}

static void reap_program(struct watch *watch)
{
    int status;
    while (!watch->program_ended && waitpid(watch->program, &status, WNOHANG | WUNTRACED) > 0) {
        if (!WIFSTOPPED(status)) {
            watch->program_ended = true;
            watch->wait_status = status;
            bury(watch->recorder, watch->program, &status);
        } else if (should_stop_too(watch, WSTOPSIG(status))) {
            watch->terminal_asked_to_stop = false;
            stop_like(WSTOPSIG(status));
        }
    }
}

/* The recorder stands between the program and its parent, and passes signals both ways. */
static void pass_signal_on(const struct watch *watch, const struct signalfd_siginfo *info)
{
    int signal = (int)info->ssi_signo;
    pid_t sender = info->ssi_code <= SI_USER ? (pid_t)info->ssi_pid : getpid();
    bool is_for_group = witness_got(&watch->recorder->witness, signal);
    if (is_for_group && getpgid(watch->program) == getpgrp())
        return;
    if (sender == watch->program) {
        /* The engine sends SIGCONT to the recorder itself. A parent in another namespace is 0. */
        if (!is_for_group && signal != SIGCONT && getppid() > 0)
            kill(getppid(), signal);
    } else if (sender != getpid() && info->ssi_code == SI_QUEUE) {
        sigqueue(watch->program, signal, (union sigval){.sival_ptr = (void *)info->ssi_ptr});
    } else if (sender != getpid() || (signal == SIGHUP && getsid(0) == getpid())) {
        kill(watch->program, signal);
    }
}

static void take_signal(struct watch *watch, const struct signalfd_siginfo *info)
{
    int signal = (int)info->ssi_signo;
    watch->terminal_asked_to_stop |= is_terminal_stop(signal);
    if (signal == SIGCHLD)
        reap_program(watch);
    else if (!watch->program_ended)
        pass_signal_on(watch, info);
    else if (signal == SIGTSTP)
        stop_like(signal);
    else
        watch->user_gave_up |=
            signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
}

static void take_event(struct watch *watch, int timeout_ms)
{
    struct epoll_event event;
    struct signalfd_siginfo info;
    timeout_enforce(watch->recorder, !watch->program_ended);
    if (epoll_wait(watch->recorder->epoll, &event, 1, timeout_ms) == 1) {
        int file = (int)(event.data.u64 >> 32);
        int32_t pid = (int32_t)event.data.u64;
        if (pid) {
            close(file);
            bury(watch->recorder, pid, NULL);
        } else if (read(file, &info, sizeof info) == sizeof info) {
            take_signal(watch, &info);
        }
    }
    bury_already_gone(watch->recorder);
}

/* The count of attachments covers processes whose pids cannot be watched. */
static bool others_remain(struct recorder *recorder, int32_t *example)
{
    struct shmid_ds segment = {0};
    shmctl(recorder->channel_id, IPC_STAT, &segment);
    g_mutex_lock(&recorder->lock);
    intake_drain(recorder);
    GHashTableIter pids;
    void *pid = NULL;
    g_hash_table_iter_init(&pids, recorder->watched);
    bool remain = g_hash_table_iter_next(&pids, &pid, NULL) || segment.shm_nattch > 1;
    g_mutex_unlock(&recorder->lock);
    *example = GPOINTER_TO_INT(pid);
    return remain && !recorder->has_given_up;
}

static void wait_for_others(struct watch *watch)
{
    struct recorder *recorder = watch->recorder;
    gint64 speak_at = g_get_monotonic_time() + QUIET_WAIT_US;
    int32_t example = 0;
    while (!watch->user_gave_up && others_remain(recorder, &example)) {
        if (speak_at && g_get_monotonic_time() > speak_at) {
            g_autofree char *line = g_strdup_printf(
                "the program has ended; waiting for processes it started, such as %d (Ctrl-C stops "
                "recording and leaves them running)",
                example);
            recorder->options->warn(line);
            speak_at = 0;
        }
        take_event(watch, POLL_MS);
    }
    g_mutex_lock(&recorder->lock);
    if (watch->user_gave_up) {
        recorder_mark_incomplete(
            recorder, "recording was stopped while process %d was still running", example);
        intake_drain(recorder);
        recorder_give_up(recorder);
    }
    g_mutex_unlock(&recorder->lock);
}

int watch_until_done(struct recorder *recorder, pid_t program)
{
    struct watch watch = {.recorder = recorder, .program = program};
    sigset_t set;
    sigfillset(&set);
    int signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    add_to_epoll(recorder, signals, 0);
    while (!watch.program_ended)
        take_event(&watch, 10 * POLL_MS);
    wait_for_others(&watch);
    close(signals);
    return watch.wait_status;
}
