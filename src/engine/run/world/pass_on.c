#include "engine/run/world/pass_on.h"

#include "engine/base/shadow.h"
#include "engine/base/switch.h"
#include "engine/log/log.h"
#include "engine/run/world/redirect.h"
#include "engine/run/world/sharers.h"
#include "engine/run/world/world.h"

bool signal_is_for_thread(const siginfo_t *info)
{
    return info->si_code != SI_USER && info->si_code != SI_QUEUE;
}

/* The kernel takes the original sender's details only from a thread that names itself. */
void signal_give_back(const struct thread *thread, const siginfo_t *info)
{
    if (signal_is_for_thread(info))
        raw_syscall(SYS_rt_tgsigqueueinfo, thread->process->pid, thread->tid, info->si_signo, info);
    else
        raw_syscall(SYS_rt_sigqueueinfo, thread->tid, info->si_signo, info);
}

void signals_give_back_held(struct thread *thread, uint64_t set)
{
    for (size_t place = PENDING_ORDINARY + 1; place < PENDING_PLACES; place++) {
        siginfo_t *info = &thread->signals.pending[place].info;
        if (info->si_signo && set & SIGNAL_BIT(info->si_signo)) {
            signal_give_back(thread, info);
            info->si_signo = 0;
        }
    }
}

/* The summons must get through, so that signal is shut out only while the program has one waiting.
 */
static uint64_t unwanted_signals(const struct thread *thread)
{
    bool holds_last = thread->signals.pending[PENDING_PLACES - 1].info.si_signo;
    return (holds_last ? ENGINE_SIGNALS : FAULT_SIGNALS) &
           (thread->signals.mask | thread->process->ignored_signals);
}

static long call_kernel(struct thread *thread, kernel_entry *enter, long number,
                        const uint64_t *arguments)
{
    uint64_t unwanted = unwanted_signals(thread);
    if (thread->head_start) {
        __atomic_store_n(&thread->head_start, 0, __ATOMIC_SEQ_CST);
        futex_wake(&thread->head_start, INT_MAX);
    }
    if (unwanted) {
        raw_syscall(SYS_rt_sigprocmask, SIG_BLOCK, &unwanted, NULL, sizeof unwanted);
        signals_give_back_held(thread, unwanted);
    }
    long result = enter(number, arguments);
    if (unwanted)
        raw_syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &unwanted, NULL, sizeof unwanted);
    return result;
}

long pass_on_through(struct thread *thread, kernel_entry *enter, long number,
                     const uint64_t *arguments)
{
    world_deactivate(thread);
    long result = call_kernel(thread, enter, number, arguments);
    world_activate(thread);
    return result;
}

long pass_on_in_turn(struct thread *thread, long number, const uint64_t *arguments)
{
    log_pause(thread);
    long result = call_kernel(thread, guest_syscall, number, arguments);
    shadow_synchronize();
    return result;
}

static __attribute__((noinline)) long call_redirected(struct thread *thread, long number,
                                                      const uint64_t *arguments)
{
    struct redirection call;
    redirect_call(&call, number, arguments,
                  thread->process->thread_count > 1 || sharers_may_exist());
    return redirect_finish(
        &call, call.needs_turn ? pass_on_in_turn(thread, number, call.arguments)
                               : pass_on_through(thread, guest_syscall, number, call.arguments));
}

long pass_on_as(struct thread *thread, long number, const uint64_t *arguments)
{
    return engine.logs_inputs ? call_redirected(thread, number, arguments)
                              : pass_on_through(thread, guest_syscall, number, arguments);
}

long pass_on(struct thread *thread, const uint64_t *arguments)
{
    return pass_on_as(thread, (long)thread->registers[RAX], arguments);
}
