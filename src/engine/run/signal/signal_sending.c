/* signal_sending.c: the calls that send signals, which may stop a process. */
#include "engine/log/messages.h"
#include "engine/run/signal/signals.h"
#include "engine/run/world/pass_on.h"

static bool is_stop(int signal)
{
    return signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

/* The shell sees only the recorder, which therefore stops too, and must go on when this does. */
static long stop_self(struct thread *thread, const uint64_t *arguments)
{
    struct channel *channel = engine.channel;
    int32_t recorder = channel->settings.recorder_pid;
    if (raw_syscall(SYS_getppid) != recorder)
        return pass_on(thread, arguments);
    __atomic_store_n(&channel->program_stops_itself, 1, __ATOMIC_SEQ_CST);
    long result = pass_on(thread, arguments);
    __atomic_store_n(&channel->program_stops_itself, 0, __ATOMIC_SEQ_CST);
    raw_syscall(SYS_kill, recorder, SIGCONT);
    return result;
}

long emulate_tgkill(struct thread *thread, const uint64_t *arguments)
{
    bool stops_self = (int)arguments[0] == thread->process->pid && is_stop((int)arguments[2]);
    return stops_self ? stop_self(thread, arguments) : pass_on(thread, arguments);
}

long emulate_kill(struct thread *thread, const uint64_t *arguments)
{
    int target = (int)arguments[0], signal = (int)arguments[1];
    if (target == thread->process->pid && is_stop(signal))
        return stop_self(thread, arguments);
    bool spares_caller = target > 0 ? target != thread->process->pid
                                    : target < -1 && -target != raw_syscall(SYS_getpgrp);
    return is_stop(signal) && spares_caller ? syscall_with_ring_held(SYS_kill, arguments)
                                            : pass_on(thread, arguments);
}
