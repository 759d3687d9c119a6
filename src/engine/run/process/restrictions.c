#include "engine/run/process/restrictions.h"

#include "engine/cache/cache.h"
#include "engine/cache/code_map.h"
#include "engine/run/process/exit.h"
#include "engine/run/process/filters.h"
#include "engine/run/process/seccomp.h"
#include "engine/run/signal/signals.h"

#include <errno.h>
#include <linux/audit.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>

enum { MDWE_REFUSE = 1, MDWE_NO_INHERIT = 2 };
enum { DISPATCH_INCLUSIVE = 2 }; /* calls inside the range are trapped, and not those outside */
enum { CODE_SECCOMP = 1, CODE_USER_DISPATCH = 2 };
enum { MAX_ERRNO = 4095 };

static enum verdict trap(struct thread *thread, const struct seccomp_data *call, int code, int data)
{
    signals_raise_fault(thread, SIGSYS, code, thread->pc, 0);
    siginfo_t *info = &thread->signals.fault.info;
    info->si_errno = data;
    info->si_syscall = call->nr;
    info->si_arch = call->arch;
    return CALL_TRAPPED;
}

/* A fault that is blocked kills, whatever its handler. */
static enum verdict kill_process(struct thread *thread, int signal)
{
    thread->signals.mask |= SIGNAL_BIT(signal);
    signals_raise_fault(thread, signal, SI_KERNEL, 0, 0);
    return CALL_TRAPPED;
}

static enum verdict kill_thread(struct thread *thread, int signal)
{
    if (__atomic_load_n(&thread->process->thread_count, __ATOMIC_SEQ_CST) == 1)
        return kill_process(thread, signal);
    exit_thread_now(thread, 0);
}

static enum verdict judge_dispatch(struct thread *thread, const struct seccomp_data *call)
{
    const struct user_dispatch *dispatch = &thread->restrictions.dispatch;
    uint8_t state = SYSCALL_DISPATCH_FILTER_BLOCK;
    if (!dispatch->mode ||
        (thread->pc - dispatch->start < dispatch->size) != (dispatch->mode == DISPATCH_INCLUSIVE))
        return CALL_ALLOWED;
    if (dispatch->selector && !guest_read(&state, dispatch->selector, sizeof state))
        return kill_process(thread, SIGSEGV);
    if (state == SYSCALL_DISPATCH_FILTER_ALLOW)
        return CALL_ALLOWED;
    return state == SYSCALL_DISPATCH_FILTER_BLOCK ? trap(thread, call, CODE_USER_DISPATCH, 0)
                                                  : kill_process(thread, SIGSYS);
}

static bool strict_mode_allows(bool is_legacy, int number)
{
    static const int allowed[2][4] = {{SYS_read, SYS_write, SYS_exit, SYS_rt_sigreturn},
                                      {3, 4, 1, 119}};
    for (size_t i = 0; i < COUNT_OF(*allowed); i++)
        if (allowed[is_legacy][i] == number)
            return true;
    return false;
}

static enum verdict judge_filters(struct thread *thread, const struct seccomp_data *call,
                                  long *result)
{
    uint32_t verdict = filters_run(thread->restrictions.filter, call),
             data = verdict & SECCOMP_RET_DATA;
    switch (verdict & SECCOMP_RET_ACTION_FULL) {
    case SECCOMP_RET_ALLOW:
    case SECCOMP_RET_LOG:
        return CALL_ALLOWED;
    case SECCOMP_RET_ERRNO:
        *result = -(long)(data < MAX_ERRNO ? data : MAX_ERRNO);
        return CALL_ANSWERED;
    case SECCOMP_RET_TRACE: /* a process under the engine has neither a tracer nor a listener */
    case SECCOMP_RET_USER_NOTIF:
        *result = -ENOSYS;
        return CALL_ANSWERED;
    case SECCOMP_RET_TRAP:
        return trap(thread, call, CODE_SECCOMP, (int)data);
    case SECCOMP_RET_KILL_THREAD:
        return kill_thread(thread, SIGSYS);
    default:
        return kill_process(thread, SIGSYS);
    }
}

enum verdict restrictions_judge(struct thread *thread, bool is_legacy, int number,
                                const uint64_t *arguments, long *result)
{
    const struct restrictions *restrictions = &thread->restrictions;
    if (!restrictions->filter && !restrictions->is_strict && !restrictions->dispatch.mode)
        return CALL_ALLOWED;
    struct seccomp_data call = {
        number, is_legacy ? AUDIT_ARCH_I386 : AUDIT_ARCH_X86_64, thread->pc, {0}};
    for (size_t i = 0; i < COUNT_OF(call.args); i++)
        call.args[i] = arguments[i];
    if (judge_dispatch(thread, &call) == CALL_TRAPPED)
        return CALL_TRAPPED;
    if (restrictions->is_strict && !strict_mode_allows(is_legacy, number))
        return kill_thread(thread, SIGKILL);
    return judge_filters(thread, &call, result);
}

static bool is_all_executable(uint64_t start, uint64_t end)
{
    lock_acquire(&cache_lock);
    const struct code_range *range;
    while (start < end && (range = code_map_find(start)) && range->protection & PROT_EXEC)
        start = range->end;
    lock_release(&cache_lock);
    return start >= end;
}

bool restrictions_deny_mapping(const struct thread *thread, long number, const uint64_t *arguments)
{
    if (!thread->process->denies_write_execute)
        return false;
    if (number == SYS_shmat)
        return (arguments[2] & (SHM_EXEC | SHM_RDONLY)) == SHM_EXEC;
    bool protects = number == SYS_mprotect || number == SYS_pkey_mprotect;
    if ((!protects && number != SYS_mmap) || !(arguments[2] & PROT_EXEC) || !arguments[1])
        return false;
    return arguments[2] & PROT_WRITE ||
           (protects && !is_all_executable(arguments[0], arguments[0] + arguments[1]));
}

long restrictions_get_mdwe(const struct thread *thread, const uint64_t *arguments)
{
    long result = raw_syscall(SYS_prctl, PRCTL_GET_MDWE, arguments[1], arguments[2], arguments[3],
                              arguments[4]);
    return result < 0 ? result : (long)thread->process->denies_write_execute;
}

long restrictions_set_mdwe(struct thread *thread, const uint64_t *arguments)
{
    uint64_t flags = arguments[1];
    long now = restrictions_get_mdwe(
        thread, (const uint64_t[6]){0, 0, arguments[2], arguments[3], arguments[4]});
    if (now < 0 || flags & ~(uint64_t)(MDWE_REFUSE | MDWE_NO_INHERIT) || flags == MDWE_NO_INHERIT)
        return -EINVAL;
    if (now && (uint64_t)now != flags)
        return -EPERM;
    thread->process->denies_write_execute = (uint32_t)flags;
    return 0;
}

static long set_dispatch(uint64_t mode, uint64_t start, uint64_t size, uint64_t selector)
{
    return raw_syscall(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, mode, start, size, selector);
}

/* The kernel checks the arguments, with a selector that lets every call through. */
long restrictions_set_dispatch(struct thread *thread, const uint64_t *arguments)
{
    static const uint8_t allow = SYSCALL_DISPATCH_FILTER_ALLOW;
    long result = set_dispatch(arguments[1], arguments[2], arguments[3],
                               arguments[1] ? (uint64_t)&allow : arguments[4]);
    set_dispatch(PR_SYS_DISPATCH_OFF, 0, 0, 0);
    if (result == 0 && (int64_t)arguments[4] < 0)
        return -EFAULT;
    if (result == 0)
        thread->restrictions.dispatch =
            (struct user_dispatch){arguments[1], arguments[2], arguments[3], arguments[4]};
    return result;
}

static uint32_t inherited_mdwe(const struct process *process)
{
    return process->denies_write_execute & MDWE_NO_INHERIT ? 0 : process->denies_write_execute;
}

void restrictions_after_fork(struct process *process)
{
    process->denies_write_execute = inherited_mdwe(process);
}

/* The next engine's dynamic loader reads the time-stamp counter. */
void restrictions_hand_over(const struct thread *thread, struct handover *handover)
{
    int counter = PR_TSC_ENABLE;
    if (channel_clock_avoids_rdtsc)
        raw_syscall(SYS_prctl, PR_GET_TSC, &counter);
    handover->filter = thread->restrictions.filter;
    handover->denies_write_execute = inherited_mdwe(thread->process);
    memcpy(handover->limit_allowances, thread->process->limit_allowances,
           sizeof handover->limit_allowances);
    handover->forbids_rdtsc = counter == PR_TSC_SIGSEGV;
    if (handover->forbids_rdtsc)
        raw_syscall(SYS_prctl, PR_SET_TSC, PR_TSC_ENABLE);
}

void restrictions_take_over(struct thread *thread, const struct handover *handover)
{
    thread->restrictions.filter = handover->filter;
    thread->process->denies_write_execute |= handover->denies_write_execute;
    memcpy(thread->process->limit_allowances, handover->limit_allowances,
           sizeof handover->limit_allowances);
    channel_clock_avoids_rdtsc |= handover->forbids_rdtsc;
    if (handover->forbids_rdtsc)
        raw_syscall(SYS_prctl, PR_SET_TSC, PR_TSC_SIGSEGV);
}

bool restrictions_exist(const struct thread *thread)
{
    return thread->restrictions.filter || thread->process->denies_write_execute;
}

void restrictions_install_natively(struct thread *thread)
{
    if (thread->process->denies_write_execute)
        raw_syscall(SYS_prctl, PRCTL_SET_MDWE, thread->process->denies_write_execute);
    seccomp_install_natively(thread);
}
