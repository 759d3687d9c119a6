/* events.c: what a target answers from its signals and system calls alone.
 *
 * Signals stop it only going forwards, and system calls both ways. */
#include "gdb/target.h"

#include <elf.h>
#include <signal.h>

enum { SIGINFO_HEAD_SIZE = offsetof(siginfo_t, si_addr) };

static bool next_signal(const struct target *target, const struct resume *resume, moment after,
                        moment until, struct stop *stop)
{
    const GArray *signals = target->lives->signals;
    for (guint i = count_until(signals, after), end = count_until(signals, until); i < end; i++) {
        const struct signal_mark *signal = &g_array_index(signals, struct signal_mark, i);
        if (!causes_stops(target, resume, signal->thread))
            continue;
        *stop = (struct stop){STOP_SIGNAL, signal->when, signal->thread, .number = signal->number};
        return true;
    }
    return false;
}

static bool is_caught(const GArray *numbers, uint64_t number)
{
    for (guint i = 0; i < numbers->len; i++)
        if (g_array_index(numbers, uint64_t, i) == number)
            return true;
    return numbers->len == 0;
}

/* The nearest entry to, or return from, one of the thread's calls. */
static bool next_syscall(const struct target *target, const struct resume *resume,
                         const ff_thread *thread, moment after, moment until, struct stop *stop)
{
    const GArray *waits = target->lives->threads[thread->index].waits;
    /* Each call has two edges. */
    guint low = 2 * (MAX(count_until(waits, after), 1) - 1), high = 2 * count_until(waits, until);
    while (low < high) {
        guint edge = resume->backward ? --high : low++;
        const struct wait *wait = &g_array_index(waits, struct wait, edge / 2);
        moment when = edge % 2 ? wait->end : wait->when;
        if (when > after && when <= until && when != MOMENT_NEVER && when != target->stop.when &&
            is_caught(resume->traps->syscalls, wait->number)) {
            *stop = (struct stop){edge % 2 ? STOP_SYSCALL_RETURN : STOP_SYSCALL, when, thread,
                                  .number = wait->number};
            return true;
        }
    }
    return false;
}

bool target_next_event(const struct target *target, const struct resume *resume, moment after,
                       moment until, struct stop *stop)
{
    bool found = !resume->backward && next_signal(target, resume, after, until, stop);
    const ff_thread *thread;
    for (uint32_t i = 0;
         resume->traps->syscalls && (thread = ff_trace_thread(target->view->trace, i)); i++) {
        if (found && resume->backward)
            after = stop->when - 1;
        else if (found)
            until = stop->when;
        found |= causes_stops(target, resume, thread) &&
                 next_syscall(target, resume, thread, after, until, stop);
    }
    return found;
}

static const struct signal_mark *latest_signal(const struct target *target, const ff_thread *thread)
{
    const GArray *signals = target->lives->signals;
    for (guint i = count_until(signals, target->stop.when); i-- > 0;)
        if (g_array_index(signals, struct signal_mark, i).thread == thread)
            return &g_array_index(signals, struct signal_mark, i);
    return NULL;
}

static bool is_fault(const struct signal_mark *signal)
{
    return signal->code > 0 &&
           (signal->number == SIGSEGV || signal->number == SIGBUS || signal->number == SIGILL ||
            signal->number == SIGFPE || signal->number == SIGTRAP);
}

/* A thread that sends itself a signal, as abort() does, gets it as that call returns. */
static bool is_self_sent(const struct target *target, const struct signal_mark *signal)
{
    moment call = moment_position(signal->when) << MOMENT_BITS;
    const struct wait *wait = lives_wait(target->lives, signal->thread, call);
    return wait && wait->signals_itself && (signal->code == SI_TKILL || signal->code == SI_USER);
}

/* A handler's frame has all of it. Otherwise there is only what the event holds. */
size_t target_siginfo(struct target *target, const ff_thread *thread,
                      uint8_t info[TARGET_SIGINFO_SIZE])
{
    const struct signal_mark *signal = latest_signal(target, thread);
    if (!signal)
        return 0;
    if (signal->frame && target->kind->read_siginfo(target, signal, info) &&
        info[0] == signal->number)
        return TARGET_SIGINFO_SIZE;
    siginfo_t known;
    memset(&known, 0, sizeof known);
    known.si_signo = (int)signal->number;
    known.si_code = (int)signal->code;
    known.si_addr = (void *)signal->fault_address;
    size_t size = is_fault(signal) ? sizeof known : SIGINFO_HEAD_SIZE;
    if (is_self_sent(target, signal)) {
        known.si_pid = target->image->pid;
        known.si_uid = (uid_t)image_auxv(target->image, AT_UID);
        size = sizeof known;
    }
    memcpy(info, &known, sizeof known);
    return size;
}
