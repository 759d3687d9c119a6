#include "engine/run/world/world.h"

#include "engine/base/support.h"
#include "engine/log/log.h"

#include <errno.h>

/* A signal that the engine never blocks, marked by a value that no program sends. */
#define KICK_SIGNAL SIGFPE
#define KICK_CODE (-0x4646)
#define TURN_NS 300000

static struct thread *stopper;
static const struct process *stopped_scope;
static uint32_t resumptions;

/* A ticket lock, so that a thread that gives up its turn goes to the back. */
static uint32_t next_ticket, now_serving;
static struct thread *turn_holder;

/* False if it is not active. */
static bool kick(struct thread *thread)
{
    siginfo_t info = {.si_signo = KICK_SIGNAL, .si_code = KICK_CODE};
    lock_acquire(&thread->kick_lock);
    bool kicked = __atomic_load_n(&thread->is_active, __ATOMIC_SEQ_CST) &&
                  raw_syscall(SYS_rt_tgsigqueueinfo, thread->process->pid, thread->tid, KICK_SIGNAL,
                              &info) == 0;
    thread->was_kicked |= kicked;
    lock_release(&thread->kick_lock);
    return kicked;
}

static uint32_t ticket_bit(uint32_t ticket)
{
    return 1U << ticket % 32;
}

/* The next in line ends the turn under way once it has lasted long enough. */
static void wait_for_turn(uint32_t ticket, uint32_t serving)
{
    uint64_t end = channel_clock() + TURN_NS;
    struct timespec deadline = {(time_t)(end / 1000000000), (long)(end % 1000000000)};
    if (raw_syscall(SYS_futex, &now_serving, FUTEX_WAIT_BITSET_PRIVATE, serving,
                    ticket == serving + 1 ? &deadline : NULL, NULL,
                    ticket_bit(ticket)) != -ETIMEDOUT)
        return;
    struct thread *holder = __atomic_load_n(&turn_holder, __ATOMIC_SEQ_CST);
    if (holder)
        kick(holder);
}

static void take_turn(struct thread *thread)
{
    uint32_t ticket = __atomic_fetch_add(&next_ticket, 1, __ATOMIC_SEQ_CST), serving;
    while ((serving = __atomic_load_n(&now_serving, __ATOMIC_SEQ_CST)) != ticket)
        wait_for_turn(ticket, serving);
    thread->has_turn = true;
    __atomic_store_n(&turn_holder, thread, __ATOMIC_SEQ_CST);
}

static bool others_want_turn(void)
{
    return __atomic_load_n(&next_ticket, __ATOMIC_SEQ_CST) - now_serving > 1;
}

static void end_turn(struct thread *thread)
{
    if (!thread->has_turn)
        return;
    thread->has_turn = false;
    uint32_t ticket = __atomic_add_fetch(&now_serving, 1, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&next_ticket, __ATOMIC_SEQ_CST) != ticket)
        raw_syscall(SYS_futex, &now_serving, FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, NULL, NULL,
                    ticket_bit(ticket) | ticket_bit(ticket + 1));
}

static void become_inactive(struct thread *thread)
{
    lock_acquire(&thread->kick_lock);
    __atomic_store_n(&thread->is_active, 0, __ATOMIC_SEQ_CST);
    bool was_kicked = thread->was_kicked;
    thread->was_kicked = false;
    lock_release(&thread->kick_lock);
    /* Any system call takes a kick that is on its way, which must not meet the program's own. */
    if (was_kicked)
        raw_syscall(SYS_getpid);
    end_turn(thread);
}

static bool is_stopped(const struct thread *thread)
{
    const struct thread *by = __atomic_load_n(&stopper, __ATOMIC_SEQ_CST);
    const struct process *scope = __atomic_load_n(&stopped_scope, __ATOMIC_SEQ_CST);
    return by && by != thread && (!scope || scope == thread->process);
}

void world_activate(struct thread *thread)
{
    for (;;) {
        uint32_t seen = __atomic_load_n(&resumptions, __ATOMIC_SEQ_CST);
        if (engine.level == FF_LEVEL_FULL)
            take_turn(thread);
        __atomic_store_n(&thread->is_active, 1, __ATOMIC_SEQ_CST);
        if (!is_stopped(thread))
            break;
        become_inactive(thread);
        futex_wait(&resumptions, seen, 100);
    }
    log_synchronize(thread);
}

void world_deactivate(struct thread *thread)
{
    log_pause(thread);
    become_inactive(thread);
}

void world_yield(struct thread *thread, bool offer_turn)
{
    if (is_stopped(thread) || (offer_turn && thread->has_turn && others_want_turn())) {
        world_deactivate(thread);
        world_activate(thread);
    }
}

bool world_is_kick(const siginfo_t *info)
{
    return info->si_signo == KICK_SIGNAL && info->si_code == KICK_CODE;
}

struct roll_call {
    const struct thread *caller;
    const struct process *scope;
    bool anyone_active;
};

static void kick_if_active(struct thread *thread, void *context)
{
    struct roll_call *call = context;
    if (thread != call->caller && (!call->scope || thread->process == call->scope))
        call->anyone_active |= kick(thread);
}

void world_kick_others(struct thread *thread)
{
    thread_for_each(kick_if_active, &(struct roll_call){thread, thread->process, false});
}

void world_stop(struct thread *thread, const struct process *scope)
{
    for (struct thread *none = NULL; !__atomic_compare_exchange_n(
             &stopper, &none, thread, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
         none = NULL) {
        world_deactivate(thread);
        raw_syscall(SYS_sched_yield);
        world_activate(thread);
    }
    __atomic_store_n(&stopped_scope, scope, __ATOMIC_SEQ_CST);
    for (;;) {
        struct roll_call call = {thread, scope, false};
        thread_for_each(kick_if_active, &call);
        if (!call.anyone_active)
            return;
        raw_syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 50000}, NULL);
    }
}

void world_resume(void)
{
    __atomic_store_n(&stopped_scope, NULL, __ATOMIC_SEQ_CST);
    __atomic_store_n(&stopper, NULL, __ATOMIC_SEQ_CST);
    __atomic_add_fetch(&resumptions, 1, __ATOMIC_SEQ_CST);
    futex_wake(&resumptions, INT_MAX);
}

void world_reset_after_fork(struct thread *thread)
{
    stopper = NULL;
    stopped_scope = NULL;
    now_serving = 0;
    turn_holder = thread;
    next_ticket = thread->has_turn;
}
