/* signal_sending.c: the calls that send signals, which may stop a process. */
#include "engine/base/switch.h"
#include "engine/log/messages.h"
#include "engine/run/signal/signals.h"
#include "engine/run/world/pass_on.h"
#include "engine/run/world/world.h"

static bool is_stop(int signal)
{
    return signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

/* The calling thread takes the signal itself, so the stop comes while the others are held. The
 * shell sees only the recorder, which may therefore stop too, and must go on when this does. */
static long stop_self(struct thread *thread, int signal)
{
    struct channel *channel = engine.channel;
    int32_t recorder = channel->settings.recorder_pid;
    bool is_first = raw_syscall(SYS_getppid) == recorder;
    world_hold_process(thread);
    if (is_first)
        __atomic_store_n(&channel->program_stops_itself, 1, __ATOMIC_SEQ_CST);
    long result = pass_on_as(thread, SYS_tgkill,
                             (const uint64_t[6]){thread->process->pid, thread->tid, signal});
    if (is_first) {
        __atomic_store_n(&channel->program_stops_itself, 0, __ATOMIC_SEQ_CST);
        raw_syscall(SYS_kill, recorder, SIGCONT);
    }
    world_release_process(thread);
    return thread->process->departure.stops_itself_again == thread->tid ? SYSCALL_NOT_STARTED
                                                                        : result;
}

static bool stops_own_process(const struct thread *thread, int target, int signal)
{
    const struct process *process = thread->process;
    return target > 0 && raw_syscall(SYS_tgkill, process->pid, target, 0) == 0 &&
           process->actions[signal].handler == (uint64_t)SIG_DFL &&
           !(thread->signals.mask & SIGNAL_BIT(signal));
}

/* No process may be stopped in the middle of a message to the recorder. */
long emulate_kill(struct thread *thread, const uint64_t *arguments)
{
    int number = (int)thread->registers[RAX];
    bool names_thread = number == SYS_tgkill || number == SYS_rt_tgsigqueueinfo;
    int target = (int)arguments[names_thread], signal = (int)arguments[names_thread + 1];
    if (!is_stop(signal)) {
        /* While this thread has the turn no kick is on its way, for the signal to merge with. */
        return signal == SIGFPE ? guest_syscall(number, arguments) : pass_on(thread, arguments);
    }
    if (number != SYS_pidfd_send_signal && stops_own_process(thread, target, signal) &&
        (!names_thread || (int)arguments[0] == thread->process->pid))
        return stop_self(thread, signal);
    return syscall_with_ring_held(number, arguments);
}
