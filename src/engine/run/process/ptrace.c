#include "engine/run/process/ptrace.h"

#include "engine/run/process/exit.h"
#include "engine/run/process/procfs.h"
#include "engine/run/signal/signals.h"
#include "engine/run/world/pass_on.h"
#include "engine/run/world/summons.h"
#include "engine/run/world/world.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#define POLL_NS 200000
#define PATIENCE_NS 20000000000ULL
#define MASK_PATIENCE_NS 2000000000ULL /* a program may itself block everything */

struct target {
    char state;
    int32_t pid;
    bool catches_like_engine;
    bool blocks_all; /* as the engine does while it starts and while it leaves */
};

static const char *field(const char *status, const char *name)
{
    const char *line = strstr(status, name);
    return line ? line + strlen(name) : "";
}

static struct target inspect(int folder)
{
    char status[4096];
    procfs_read(folder, "status", status, sizeof status);
    uint64_t caught = strtoull(field(status, "\nSigCgt:\t"), NULL, 16);
    uint64_t blocked = strtoull(field(status, "\nSigBlk:\t"), NULL, 16);
    return (struct target){
        *field(status, "\nState:\t"), (int32_t)strtol(field(status, "\nTgid:\t"), NULL, 10),
        (caught & ENGINE_SIGNALS) == ENGINE_SIGNALS, (blocked | UNBLOCKABLE_SIGNALS) == ~0ULL};
}

static bool is_alive(struct target target)
{
    return target.state && target.state != 'Z' && target.state != 'X';
}

/* One that is stopped must run in order to leave. */
static enum summons_reason summon(int folder, struct target target, int32_t tid)
{
    char call[32];
    procfs_read(folder, "syscall", call, sizeof call);
    enum summons_reason reason = target.state != 'T'                    ? SUMMONS_PLAIN
                                 : strtol(call, NULL, 10) == SYS_tgkill ? SUMMONS_STOPPED_ITSELF
                                                                        : SUMMONS_WAS_STOPPED;
    summons_send(target.pid, tid, reason);
    if (reason != SUMMONS_PLAIN)
        raw_syscall(SYS_kill, target.pid, SIGCONT);
    return reason;
}

/* False if it does not answer. One that was stopped is left stopped. */
static bool wait_until_native(int folder, int32_t tid)
{
    bool was_summoned = false, must_stop = false;
    enum summons_reason reason = SUMMONS_PLAIN;
    for (uint64_t start = channel_clock(), waited = 0; waited < PATIENCE_NS;
         waited = channel_clock() - start) {
        struct target target = inspect(folder);
        if (!is_alive(target) || target.state == 't' || !procfs_runs_engine(folder))
            return true;
        if (target.catches_like_engine) {
            /* It may have stopped itself before it saw the first summons. */
            if (!was_summoned || target.state == 'T')
                reason = summon(folder, target, tid);
            was_summoned = true;
            must_stop = reason != SUMMONS_PLAIN;
        } else if (!target.blocks_all || waited > MASK_PATIENCE_NS) {
            if (!must_stop || target.state == 'T')
                return true;
            if (reason == SUMMONS_WAS_STOPPED)
                raw_syscall(SYS_kill, target.pid, SIGSTOP);
        }
        raw_syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = POLL_NS}, NULL);
    }
    return false;
}

/* Reading its memory takes the same right as attaching. */
static bool may_attach(const struct thread *thread, int32_t tid)
{
    char byte;
    struct iovec here = {&byte, 1}, there = {NULL, 1};
    return raw_syscall(SYS_tgkill, thread->process->pid, tid, 0) != 0 &&
           raw_syscall(SYS_process_vm_readv, tid, &here, 1, &there, 1, 0) != -EPERM;
}

static long attach(struct thread *thread, const uint64_t *arguments)
{
    int32_t tid = (int32_t)arguments[1];
    int folder = may_attach(thread, tid) ? procfs_open(tid) : -1;
    if (folder >= 0) {
        world_deactivate(thread);
        bool is_native = wait_until_native(folder, tid);
        world_activate(thread);
        raw_syscall(SYS_close, folder);
        if (!is_native)
            exit_unsupported_call(thread, "ptrace",
                                  "the process to be traced does not leave the engine");
    }
    return pass_on(thread, arguments);
}

/* The recorder stands in for a shell, which would never act as a tracer. Programs do this to find
 * out whether they have one already. */
static long trace_me(struct thread *thread)
{
    static int32_t has_asked;
    struct process *process = thread->process;
    if (raw_syscall(SYS_getppid) == engine.channel->settings.recorder_pid)
        return __atomic_exchange_n(&has_asked, process->pid, __ATOMIC_SEQ_CST) == process->pid
                   ? -EPERM
                   : 0;
    __atomic_store_n(&process->departure.is_wanted, true, __ATOMIC_SEQ_CST);
    return SYSCALL_NOT_STARTED;
}

long emulate_ptrace(struct thread *thread, const uint64_t *arguments)
{
    if (arguments[0] == PTRACE_TRACEME)
        return trace_me(thread);
    bool attaches = arguments[0] == PTRACE_ATTACH || arguments[0] == PTRACE_SEIZE;
    return attaches ? attach(thread, arguments) : pass_on(thread, arguments);
}
