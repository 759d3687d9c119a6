#include "engine/run/world/world.h"

#include "engine/base/shadow.h"
#include "engine/log/inputs.h"
#include "engine/log/log.h"
#include "engine/run/world/kick.h"
#include "engine/run/world/sharers.h"
#include "engine/run/world/turns.h"

static struct thread *stopper;
static const struct process *stopped_scope;
static uint32_t resumptions;

static void doze(void)
{
    raw_syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 50000}, NULL);
}

static void become_inactive(struct thread *thread)
{
    kick_shut_out(thread);
    turn_end(thread);
    __atomic_store_n(&thread->wants_turn, false, __ATOMIC_RELEASE);
}

static bool is_stopped(const struct thread *thread)
{
    const struct thread *by = __atomic_load_n(&stopper, __ATOMIC_SEQ_CST);
    const struct process *scope = __atomic_load_n(&stopped_scope, __ATOMIC_SEQ_CST);
    if (!by || (scope && scope != thread->process))
        by = __atomic_load_n(&thread->process->held_by, __ATOMIC_SEQ_CST);
    else if (by == thread)
        return false;
    return by && by != thread;
}

static void resume_if_stopper_is_gone(void)
{
    struct thread *by = __atomic_load_n(&stopper, __ATOMIC_SEQ_CST);
    if (by && sharers_may_exist() && sharer_is_gone(by))
        world_forget(by);
}

/* A thread that is stopped stays out of the queue for turns, as it may be about to be killed. */
static bool try_to_activate(struct thread *thread)
{
    if (engine.level == FF_LEVEL_FULL) {
        __atomic_store_n(&thread->wants_turn, true, __ATOMIC_SEQ_CST);
        if (is_stopped(thread))
            return false;
        turn_take(thread);
    }
    __atomic_store_n(&thread->is_active, 1, __ATOMIC_SEQ_CST);
    return !is_stopped(thread);
}

void world_activate(struct thread *thread)
{
    for (;;) {
        uint32_t seen = __atomic_load_n(&resumptions, __ATOMIC_SEQ_CST);
        if (try_to_activate(thread))
            break;
        become_inactive(thread);
        futex_wait(&resumptions, seen, 100);
        resume_if_stopper_is_gone();
    }
    if (sharer_died_active())
        inputs_give_up(thread, "a process that shares its memory is killed as it runs");
    log_synchronize(thread);
    shadow_synchronize();
}

void world_deactivate(struct thread *thread)
{
    log_pause(thread);
    become_inactive(thread);
}

static void let_others_run(struct thread *thread)
{
    world_deactivate(thread);
    world_activate(thread);
}

void world_poll(struct thread *thread, bool was_called)
{
    if (is_stopped(thread) || turn_is_over(thread, was_called))
        let_others_run(thread);
}

void world_yield(struct thread *thread)
{
    shadow_synchronize();
    if (turn_is_wanted(thread))
        let_others_run(thread);
}

struct roll_call {
    const struct thread *caller;
    const struct process *scope;
    bool anyone_answered;
};

static void kick_if_active(struct thread *thread, void *context)
{
    struct roll_call *call = context;
    if (thread == call->caller || (call->scope && thread->process != call->scope))
        return;
    if (thread->is_active && sharer_is_gone(thread))
        sharer_bury(thread);
    else
        call->anyone_answered |= kick(thread);
}

static void note_if_queued(struct thread *thread, void *context)
{
    struct roll_call *call = context;
    call->anyone_answered |=
        thread->process == call->scope && __atomic_load_n(&thread->wants_turn, __ATOMIC_SEQ_CST);
}

static void call_until_silent(struct thread *thread, const struct process *scope,
                              void (*ask)(struct thread *thread, void *call))
{
    for (;; doze()) {
        struct roll_call call = {thread, scope, false};
        thread_for_each(ask, &call);
        if (!call.anyone_answered)
            return;
    }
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
        resume_if_stopper_is_gone();
        world_activate(thread);
    }
    __atomic_store_n(&stopped_scope, scope, __ATOMIC_SEQ_CST);
    call_until_silent(thread, scope, kick_if_active);
}

static void wake_stopped(void)
{
    __atomic_add_fetch(&resumptions, 1, __ATOMIC_SEQ_CST);
    futex_wake(&resumptions, INT_MAX);
}

void world_resume(void)
{
    __atomic_store_n(&stopped_scope, NULL, __ATOMIC_SEQ_CST);
    __atomic_store_n(&stopper, NULL, __ATOMIC_SEQ_CST);
    wake_stopped();
}

void world_hold_process(struct thread *thread)
{
    if (__atomic_load_n(&thread->process->thread_count, __ATOMIC_SEQ_CST) <= 1)
        return;
    world_stop(thread, thread->process);
    __atomic_store_n(&thread->process->held_by, thread, __ATOMIC_SEQ_CST);
    world_resume();
}

void world_release_process(struct thread *thread)
{
    if (__atomic_exchange_n(&thread->process->held_by, NULL, __ATOMIC_SEQ_CST))
        wake_stopped();
}

void world_leave(struct thread *thread)
{
    world_deactivate(thread);
    if (sharers_may_exist())
        call_until_silent(thread, thread->process, note_if_queued);
}

void world_forget(struct thread *gone)
{
    sharer_bury(gone);
    if (__atomic_load_n(&stopper, __ATOMIC_SEQ_CST) == gone)
        world_resume();
}

void world_reset_after_fork(struct thread *thread)
{
    stopper = NULL;
    stopped_scope = NULL;
    turns_reset_after_fork(thread);
}
