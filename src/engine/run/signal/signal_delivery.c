/* signal_delivery.c: act on the signals that the handler noted, as the kernel would have. */
#include "engine/log/inputs.h"
#include "engine/run/signal/signals.h"
#include "engine/run/world/pass_on.h"

#include <errno.h>

#define PAGE_FAULT_ON_FETCH 0x14 /* the error code: in user mode, of an instruction */
#define OFFER_NS 1000000
#define OFFER_INTERVAL_NS 20000000

void signals_raise_fault(struct thread *thread, int number, int code, uint64_t address,
                         unsigned trap)
{
    struct pending_signal *fault = &thread->signals.fault;
    *fault =
        (struct pending_signal){.info = {.si_signo = number, .si_code = code}, .cause.trap = trap};
    fault->info.si_addr = (void *)address;
    if (trap == TRAP_PAGE) {
        fault->cause.error = PAGE_FAULT_ON_FETCH | (code == SEGV_ACCERR);
        fault->cause.fault_address = address;
    }
}

static uint64_t mask_in_force(const struct thread *thread)
{
    return thread->signals.has_wait_mask ? thread->signals.wait_mask : thread->signals.mask;
}

static bool can_act_on(const struct thread *thread, size_t place)
{
    int number = thread->signals.pending[place].info.si_signo;
    return number && (place == PENDING_ORDINARY || !(mask_in_force(thread) & SIGNAL_BIT(number)));
}

bool signals_are_waiting(const struct thread *thread)
{
    for (size_t place = 0; place < PENDING_PLACES; place++)
        if (can_act_on(thread, place))
            return true;
    return false;
}

void signals_before_call(struct thread *thread)
{
    thread->attention = false;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (signals_are_waiting(thread) || thread->process->departure.is_wanted)
        thread->attention = true;
}

bool signals_must_retry(struct thread *thread, long *result)
{
    bool was_interrupted =
        *result == SYSCALL_NOT_STARTED || (*result == -EINTR && thread->attention);
    if (!was_interrupted)
        return false;
    struct departure *departure = &thread->process->departure;
    if (signals_are_waiting(thread) && !departure->was_stopped)
        return false;
    if (departure->is_wanted) {
        *result = SYSCALL_NOT_STARTED;
        return false;
    }
    signals_apply_mask(thread);
    return true;
}

bool signals_would_kill(const struct thread *thread)
{
    uint64_t fatal = signals_fatal_set(thread);
    for (size_t place = 0; place < PENDING_PLACES; place++) {
        int number = thread->signals.pending[place].info.si_signo;
        if (number && fatal & SIGNAL_BIT(number))
            return true;
    }
    return false;
}

static bool holds_one_for_others(const struct thread *thread)
{
    for (size_t place = PENDING_ORDINARY + 1; place < PENDING_PLACES; place++) {
        const siginfo_t *info = &thread->signals.pending[place].info;
        if (info->si_signo && !can_act_on(thread, place) && !signal_is_for_thread(info))
            return true;
    }
    return false;
}

/* During any call that is passed on, the kernel has the signals that the thread holds. */
void signals_offer_held(struct thread *thread)
{
    if (!holds_one_for_others(thread) || thread->process->thread_count == 1 ||
        thread->signals.has_wait_mask ||
        channel_clock() - thread->signals.offered_at < OFFER_INTERVAL_NS)
        return;
    pass_on_as(thread, SYS_nanosleep,
               (const uint64_t[6]){(uint64_t) & (struct timespec){.tv_nsec = OFFER_NS}});
    thread->signals.offered_at = channel_clock();
}

/* Returns its number. */
static int log_fatal(struct thread *thread, const struct pending_signal *signal)
{
    bool is_fault = signal == &thread->signals.fault;
    LOG_EVENT(thread, FF_EVENT_SIGNAL, signal->info.si_signo, signal->info.si_code,
              is_fault ? (uint64_t)signal->info.si_addr : 0, thread->pc, 0, thread->registers[RSP],
              0);
    return signal->info.si_signo;
}

/* False if the frame could not be written. */
static bool run_handler(struct thread *thread, const struct pending_signal *signal)
{
    int number = signal->info.si_signo;
    struct signal_action action = thread->process->actions[number];
    if (!signal_frame_push(thread, signal, &action))
        return false;
    thread->signals.mask =
        mask_in_force(thread) | action.mask | (action.flags & SA_NODEFER ? 0 : SIGNAL_BIT(number));
    thread->signals.has_wait_mask = false;
    if (action.flags & SA_RESETHAND) {
        action.handler = (uint64_t)SIG_DFL;
        signals_set_action(thread->process, number, action);
    }
    return true;
}

/* The kernel's own record also has the engine's guard faults in it. */
static void remember_trap(struct trap_state *last, const struct pending_signal *fault)
{
    if (fault->cause.trap == TRAP_DIVIDE && fault->info.si_signo != SIGFPE)
        return; /* the kernel raised it, not the processor */
    last->trap = fault->cause.trap;
    last->error = fault->cause.error;
    if (fault->cause.trap == TRAP_PAGE)
        last->fault_address = fault->cause.fault_address;
}

/* A fault cannot be blocked or ignored: it kills instead. */
static int deliver_fault(struct thread *thread)
{
    struct pending_signal *fault = &thread->signals.fault;
    while (fault->info.si_signo) {
        int number = fault->info.si_signo;
        remember_trap(&thread->signals.last_trap, fault);
        if (thread->signals.mask & SIGNAL_BIT(number) ||
            thread->process->actions[number].handler <= (uint64_t)SIG_IGN)
            return log_fatal(thread, fault);
        if (run_handler(thread, fault)) {
            fault->info.si_signo = 0;
            return 0;
        }
        signals_raise_fault(thread, SIGSEGV, SI_KERNEL, 0, 0);
        if (number == SIGSEGV)
            return log_fatal(thread, fault);
    }
    return 0;
}

static int deliver_sent(struct thread *thread, struct pending_signal *signal)
{
    int number = signal->info.si_signo;
    bool by_default = thread->process->actions[number].handler == (uint64_t)SIG_DFL;
    if (number == SIGSYS && signal->info.si_code == 1 /* SYS_SECCOMP */)
        signal->info.si_call_addr = (void *)thread->pc;
    /* The mask or the action has changed since it arrived, so the kernel must have it again. */
    if (mask_in_force(thread) & SIGNAL_BIT(number) ||
        (by_default && !signal_kills_by_default(number)))
        signal_give_back(thread, &signal->info);
    else if (thread->process->ignored_signals & SIGNAL_BIT(number))
        return 0;
    else if (by_default)
        return log_fatal(thread, signal);
    else if (!run_handler(thread, signal))
        signals_raise_fault(thread, SIGSEGV, SI_KERNEL, 0, 0);
    return 0;
}

int signals_deliver(struct thread *thread)
{
    struct thread_signals *signals = &thread->signals;
    if (!signals->fault.info.si_signo && !signals_are_waiting(thread))
        return 0;
    log_synchronize(thread);
    log_state(thread);
    inputs_log_registers(thread);
    int fatal = deliver_fault(thread);
    for (size_t place = PENDING_PLACES; !fatal && place-- > 0;) {
        if (!can_act_on(thread, place))
            continue;
        log_state(thread);
        inputs_log_registers(thread);
        fatal = deliver_sent(thread, &signals->pending[place]);
        __atomic_store_n(&signals->pending[place].info.si_signo, 0, __ATOMIC_SEQ_CST);
        fatal = fatal ? fatal : deliver_fault(thread);
    }
    signals->has_wait_mask = false;
    if (!fatal)
        signals_apply_mask(thread);
    return fatal;
}
