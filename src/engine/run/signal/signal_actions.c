/* signal_actions.c: keep the program's view of its signal set-up, and the kernel's in step. */
#include "engine/base/support.h"
#include "engine/base/switch.h"
#include "engine/run/signal/signals.h"
#include "engine/run/world/pass_on.h"

#include <errno.h>

#define MIRRORED_FLAGS (SA_RESTART | SA_NOCLDSTOP | SA_NOCLDWAIT)
#define KNOWN_FLAGS                                                                                \
    (MIRRORED_FLAGS | SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESETHAND | KERNEL_SA_RESTORER |   \
     0x800 /* SA_EXPOSE_TAGBITS */)
#define KERNEL_MINSIGSTKSZ 2048

bool signal_kills_by_default(int number)
{
    return !(SIGNAL_BIT(number) &
             (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) |
              SIGNAL_BIT(SIGWINCH) | SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGTSTP) |
              SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU)));
}

uint64_t signals_fatal_set(const struct thread *thread)
{
    uint64_t set = 0;
    for (int number = 1; number <= SIGNAL_COUNT; number++)
        if (thread->process->actions[number].handler == (uint64_t)SIG_DFL &&
            signal_kills_by_default(number))
            set |= SIGNAL_BIT(number);
    return set & ~thread->signals.mask & ~thread->process->ignored_signals;
}

/* A signal that would kill is caught too, so that the trace can be finished first. */
static bool is_caught(const struct process *process, int number)
{
    return process->actions[number].handler > (uint64_t)SIG_IGN ||
           SIGNAL_BIT(number) & ENGINE_SIGNALS ||
           (!(process->ignored_signals & SIGNAL_BIT(number)) && signal_kills_by_default(number));
}

void signals_set_action(struct process *process, int number, struct signal_action action)
{
    process->actions[number] = action;
    struct signal_action real = {.handler = action.handler, .flags = action.flags & MIRRORED_FLAGS};
    bool is_handled = action.handler > (uint64_t)SIG_IGN;
    bool is_ignored = !is_handled && (action.handler == (uint64_t)SIG_IGN || process->pid == 1);
    process->ignored_signals &= ~SIGNAL_BIT(number);
    process->ignored_signals |= is_ignored ? SIGNAL_BIT(number) : 0;
    if (is_caught(process, number)) {
        real.handler = (uint64_t)signal_handler;
        real.flags |= SA_SIGINFO | SA_ONSTACK | KERNEL_SA_RESTORER | (is_handled ? 0 : SA_RESTART);
        real.restorer = (uint64_t)signal_restorer;
        real.mask = ~0ULL;
    }
    raw_syscall(SYS_rt_sigaction, number, &real, NULL, sizeof real.mask);
}

void signals_start(struct thread *thread, uint64_t mask)
{
    thread->signals.mask = mask & ~UNBLOCKABLE_SIGNALS;
    signal_frames_start();
    for (int number = 1; number <= SIGNAL_COUNT; number++) {
        struct signal_action *action = &thread->process->actions[number];
        raw_syscall(SYS_rt_sigaction, number, NULL, action, sizeof action->mask);
        if (signal_kills_by_default(number))
            signals_set_action(thread->process, number, *action);
    }
    signals_apply_mask(thread);
}

void signals_adopt_actions(struct process *process)
{
    for (int number = 1; number <= SIGNAL_COUNT; number++)
        if (process->actions[number].handler == (uint64_t)SIG_DFL &&
            signal_kills_by_default(number))
            signals_set_action(process, number, process->actions[number]);
}

void signals_clear_handlers(struct process *process)
{
    for (int number = 1; number <= SIGNAL_COUNT; number++) {
        bool is_ignored = process->actions[number].handler == (uint64_t)SIG_IGN;
        signals_set_action(
            process, number,
            (struct signal_action){.handler = (uint64_t)(is_ignored ? SIG_IGN : SIG_DFL)});
    }
}

void signals_set_real_mask(uint64_t mask)
{
    raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

void signals_apply_mask(struct thread *thread)
{
    bool holds_one = thread->signals.pending[PENDING_ORDINARY].info.si_signo;
    signals_set_real_mask((holds_one ? ~0ULL : thread->signals.mask) & ~ENGINE_SIGNALS);
}

void signals_expose(struct thread *thread, uint64_t real_mask)
{
    for (uint64_t rest = ENGINE_SIGNALS; rest; rest &= rest - 1) {
        int number = __builtin_ctzll(rest) + 1;
        struct signal_action ignore = {.handler = (uint64_t)SIG_IGN};
        if (thread->process->actions[number].handler == ignore.handler)
            raw_syscall(SYS_rt_sigaction, number, &ignore, NULL, sizeof ignore.mask);
    }
    signals_set_real_mask(real_mask);
    signals_give_back_held(thread, thread->signals.mask);
}

void signals_install_natively(const struct process *process)
{
    /* Ignoring it discards any summons that is still on its way. */
    raw_syscall(SYS_rt_sigaction, SUMMONS_SIGNAL,
                &(struct signal_action){.handler = (uint64_t)SIG_IGN}, NULL, sizeof(uint64_t));
    for (int number = 1; number <= SIGNAL_COUNT; number++) {
        const struct signal_action *action = &process->actions[number];
        /* The others are so already, and setting them again would discard those that wait. */
        if (is_caught(process, number))
            raw_syscall(SYS_rt_sigaction, number, action, NULL, sizeof action->mask);
    }
}

void signals_take_back(struct thread *thread)
{
    for (uint64_t rest = ENGINE_SIGNALS; rest; rest &= rest - 1) {
        int number = __builtin_ctzll(rest) + 1;
        signals_set_action(thread->process, number, thread->process->actions[number]);
    }
    signals_apply_mask(thread);
}

long emulate_sigaction(struct thread *thread, const uint64_t *arguments)
{
    int number = (int)arguments[0];
    struct signal_action action;
    if (arguments[3] != sizeof action.mask)
        return -EINVAL;
    if (arguments[1] && !guest_read(&action, arguments[1], sizeof action))
        return -EFAULT;
    if (number < 1 || number > SIGNAL_COUNT ||
        (arguments[1] && SIGNAL_BIT(number) & UNBLOCKABLE_SIGNALS))
        return -EINVAL;
    struct signal_action old = thread->process->actions[number];
    if (arguments[1]) {
        action.flags &= (uint32_t)KNOWN_FLAGS;
        action.mask &= ~UNBLOCKABLE_SIGNALS;
        signals_set_action(thread->process, number, action);
        for (size_t place = PENDING_ORDINARY + 1; place < PENDING_PLACES; place++)
            if (action.handler == (uint64_t)SIG_IGN &&
                thread->signals.pending[place].info.si_signo == number)
                thread->signals.pending[place].info.si_signo = 0;
    }
    return arguments[2] && !guest_write(arguments[2], &old, sizeof old) ? -EFAULT : 0;
}

long emulate_sigprocmask(struct thread *thread, const uint64_t *arguments)
{
    uint64_t old = thread->signals.mask, set;
    int how = (int)arguments[0];
    if (arguments[3] != sizeof set)
        return -EINVAL;
    if (arguments[1]) {
        if (!guest_read(&set, arguments[1], sizeof set))
            return -EFAULT;
        if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK)
            return -EINVAL;
        uint64_t mask = how == SIG_BLOCK ? old | set : how == SIG_UNBLOCK ? old & ~set : set;
        /* A signal that has already arrived comes before the call. */
        uint64_t real = mask & ~ENGINE_SIGNALS;
        long result = guest_syscall(
            SYS_rt_sigprocmask, (const uint64_t[6]){SIG_SETMASK, (uint64_t)&real, 0, sizeof real});
        if (result != 0)
            return result;
        thread->signals.mask = mask & ~UNBLOCKABLE_SIGNALS;
    }
    return arguments[2] && !guest_write(arguments[2], &old, sizeof old) ? -EFAULT : 0;
}

long emulate_sigpending(struct thread *thread, const uint64_t *arguments)
{
    uint64_t set = 0;
    if (arguments[1] > sizeof set)
        return -EINVAL;
    raw_syscall(SYS_rt_sigpending, &set, sizeof set);
    for (size_t i = 0; i < PENDING_PLACES; i++)
        if (thread->signals.pending[i].info.si_signo)
            set |= SIGNAL_BIT(thread->signals.pending[i].info.si_signo);
    set &= thread->signals.mask;
    return guest_write(arguments[0], &set, arguments[1]) ? 0 : -EFAULT;
}

bool signals_on_alternate_stack(const struct thread *thread, uint64_t stack_pointer)
{
    const stack_t *stack = &thread->signals.alternate_stack;
    return !(stack->ss_flags & KERNEL_SS_AUTODISARM) &&
           stack_pointer - (uint64_t)stack->ss_sp - 1 < stack->ss_size;
}

stack_t signals_describe_alternate_stack(const struct thread *thread)
{
    stack_t stack = thread->signals.alternate_stack;
    stack.ss_flags &= KERNEL_SS_AUTODISARM;
    if (!stack.ss_size)
        stack.ss_flags |= SS_DISABLE;
    else if (signals_on_alternate_stack(thread, thread->registers[RSP]))
        stack.ss_flags |= SS_ONSTACK;
    return stack;
}

long signals_set_alternate_stack(struct thread *thread, stack_t stack)
{
    int mode = stack.ss_flags & ~KERNEL_SS_AUTODISARM;
    if (signals_on_alternate_stack(thread, thread->registers[RSP]))
        return -EPERM;
    if (mode != 0 && mode != SS_DISABLE && mode != SS_ONSTACK)
        return -EINVAL;
    if (mode == SS_DISABLE)
        stack = (stack_t){.ss_flags = stack.ss_flags};
    else if (stack.ss_size < KERNEL_MINSIGSTKSZ)
        return -ENOMEM;
    thread->signals.alternate_stack = stack;
    return 0;
}

long emulate_sigaltstack(struct thread *thread, const uint64_t *arguments)
{
    stack_t old = signals_describe_alternate_stack(thread), stack;
    if (arguments[0] && !guest_read(&stack, arguments[0], sizeof stack))
        return -EFAULT;
    long result = arguments[0] ? signals_set_alternate_stack(thread, stack) : 0;
    return result == 0 && arguments[1] && !guest_write(arguments[1], &old, sizeof old) ? -EFAULT
                                                                                       : result;
}
