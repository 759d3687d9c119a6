#include "engine/run/process/exit.h"

#include "engine/base/switch.h"
#include "engine/log/log.h"
#include "engine/log/messages.h"
#include "engine/run/memory/last_writes.h"
#include "engine/run/process/procfs.h"
#include "engine/run/signal/signals.h"
#include "engine/run/world/pass_on.h"
#include "engine/run/world/world.h"

#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#define STATUS_UNSUPPORTED 125 /* as for any failure of `record` */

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
    last_writes_log_mutexes(thread);
    log_end_thread(thread);
}

static void end_process(struct thread *thread, int wait_status)
{
    signals_set_real_mask(~ENGINE_SIGNALS);
    world_hold_process(thread);
    thread_for_each(end_log, thread->process);
    announce_exit(thread->process, wait_status);
    world_leave(thread);
}

long emulate_exit_group(struct thread *thread, const uint64_t *arguments)
{
    end_process(thread, W_EXITCODE(arguments[0] & 0xff, 0));
    return raw_syscall(SYS_exit_group, arguments[0]);
}

/* The first process of a pid namespace dies only of a real fault. */
static void cause_fault(int signal)
{
    if (signal == SIGSEGV)
        __asm__ volatile("hlt");
    else if (signal == SIGILL)
        __asm__ volatile("ud2");
    else if (signal == SIGTRAP)
        __asm__ volatile("int3");
    else if (signal == SIGFPE)
        __asm__ volatile("divb %b0" : : "c"(0) : "rax");
}

void exit_by_signal(struct thread *thread, int signal)
{
    end_process(thread, W_EXITCODE(0, signal));
    struct signal_action action = {.handler = (uint64_t)SIG_DFL};
    raw_syscall(SYS_rt_sigaction, signal, &action, NULL, sizeof action.mask);
    raw_syscall(SYS_tgkill, thread->process->pid, thread->tid, signal);
    signals_set_real_mask(~SIGNAL_BIT(signal));
    cause_fault(signal);
    for (;;)
        raw_syscall(SYS_exit_group, 128 + signal);
}

void exit_unsupported(struct thread *thread, uint64_t pc, const char *what, const char *why)
{
    char path[PATH_MAX], text[PATH_MAX + 512];
    int folder = procfs_open(thread->tid);
    procfs_file_at(folder, pc, path);
    raw_syscall(SYS_close, folder);
    snprintf(text, sizeof text, "stopped process %d at %s, at %#lx%s%s: %s", thread->process->pid,
             what, pc, path[0] ? " in " : "", path, why);
    if (!recorder_is_listening())
        engine_fail("%s", text);
    message_send(MESSAGE_CUT_OFF, text, strlen(text));
    end_process(thread, W_EXITCODE(STATUS_UNSUPPORTED, 0));
    for (;;)
        raw_syscall(SYS_exit_group, STATUS_UNSUPPORTED);
}

void exit_unsupported_call(struct thread *thread, const char *name, const char *why)
{
    exit_unsupported(thread, thread->pc - SYSCALL_LENGTH, name, why);
}

void exit_thread_now(struct thread *thread, int status)
{
    struct process *process = thread->process;
    last_writes_log_all(thread);
    log_end_thread(thread);
    /* The process gets the status of its last thread. */
    if (__atomic_sub_fetch(&process->thread_count, 1, __ATOMIC_SEQ_CST) == 0)
        announce_exit(process, W_EXITCODE(status, 0));
    world_deactivate(thread);
    signals_set_real_mask(~0ULL);
    signals_give_back_held(thread, ENGINE_SIGNALS);
    if (thread->is_freed_by_parent)
        raw_syscall(SYS_exit, status);
    thread_retire(thread);
    exit_thread(status);
}

long emulate_exit(struct thread *thread, const uint64_t *arguments)
{
    /* A signal for the whole process must not end with this thread. */
    signals_set_real_mask(~ENGINE_SIGNALS);
    if (signals_are_waiting(thread))
        return SYSCALL_NOT_STARTED;
    exit_thread_now(thread, (int)(arguments[0] & 0xff));
}
