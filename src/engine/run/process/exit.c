#include "engine/run/process/exit.h"

#include "engine/base/switch.h"
#include "engine/log/log.h"
#include "engine/log/messages.h"
#include "engine/run/signal/signals.h"
#include "engine/run/world/world.h"

#include <sys/prctl.h>
#include <sys/wait.h>

static void announce_exit(const struct process *process, int wait_status)
{
    struct message_exit message = {process->image, wait_status};
    message_send(MESSAGE_EXIT, &message, sizeof message);
}

static void end_log(struct thread *thread, void *process)
{
    if (thread->process != process)
        return;
    log_synchronize(thread);
    log_end_thread(thread);
}

static void end_process(struct thread *thread, int wait_status)
{
    signals_set_real_mask(~FAULT_SIGNALS);
    bool is_alone = thread->process == &thread->own_process;
    if (!is_alone)
        world_stop(thread, thread->process);
    thread_for_each(end_log, thread->process);
    announce_exit(thread->process, wait_status);
    world_deactivate(thread);
}

long emulate_exit_group(struct thread *thread, const uint64_t *arguments)
{
    end_process(thread, W_EXITCODE(arguments[0] & 0xff, 0));
    return raw_syscall(SYS_exit_group, arguments[0]);
}

void exit_by_signal(struct thread *thread, int signal)
{
    end_process(thread, W_EXITCODE(0, signal));
    struct signal_action action = {.handler = (uint64_t)SIG_DFL};
    raw_syscall(SYS_rt_sigaction, signal, &action, NULL, sizeof action.mask);
    raw_syscall(SYS_tgkill, thread->process->pid, thread->tid, signal);
    signals_set_real_mask(~SIGNAL_BIT(signal));
    for (;;) /* only the first process of a pid namespace survives that */
        raw_syscall(SYS_exit_group, 128 + signal);
}

long emulate_exit(struct thread *thread, const uint64_t *arguments)
{
    /* A signal for the whole process must not end with this thread. */
    signals_set_real_mask(~FAULT_SIGNALS);
    if (signals_are_waiting(thread))
        return SYSCALL_NOT_STARTED;

    struct process *process = thread->process;
    int status = (int)(arguments[0] & 0xff);
    /* The kernel clears this word at some moment after the thread's last event. */
    uint64_t tid_address = 0;
    if (engine.level == FF_LEVEL_FULL &&
        raw_syscall(SYS_prctl, PR_GET_TID_ADDRESS, &tid_address) == 0 && tid_address)
        log_map(thread, tid_address, sizeof(int32_t), FF_MAP_UNKNOWN, 0);
    log_end_thread(thread);
    if (thread->tid == process->pid)
        process->leader_status = status;
    if (__atomic_sub_fetch(&process->thread_count, 1, __ATOMIC_SEQ_CST) == 0)
        announce_exit(process, W_EXITCODE(process->leader_status, 0));
    if (!thread->is_freed_by_parent)
        thread_retire(thread);
    world_deactivate(thread);
    signals_set_real_mask(~0ULL);
    if (thread->is_freed_by_parent)
        raw_syscall(SYS_exit, status);
    exit_thread(status);
}
