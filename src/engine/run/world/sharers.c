#include "engine/run/world/sharers.h"

#include "engine/log/log.h"

#include <sys/uio.h>

static bool may_exist, pids_differ, one_died_active;

/* 0 for a parent in another pid namespace. */
static int32_t parent_pid(void)
{
    return (int32_t)raw_syscall(SYS_getppid);
}

/* The kernel lets any thread read through another that has the same memory, and a zombie has none.
 */
static bool shares_memory(int32_t tid)
{
    static uint64_t cookie;
    uint64_t before = __atomic_add_fetch(&cookie, 1, __ATOMIC_SEQ_CST), seen = 0;
    struct iovec here = {&seen, sizeof seen}, there = {&cookie, sizeof cookie};
    raw_syscall(SYS_process_vm_readv, tid, &here, 1, &there, 1, 0);
    return seen >= before && seen <= __atomic_load_n(&cookie, __ATOMIC_SEQ_CST);
}

static bool can_tell(void)
{
    return !pids_differ && shares_memory(current_thread()->tid);
}

/* What the lock guards may be half changed, so there is no going on. */
static void fail_if_holder_died(void)
{
    const struct thread *thread = current_thread();
    bool is_orphan =
        thread->process == &thread->own_process && can_tell() && !shares_memory(parent_pid());
    if (is_orphan || one_died_active)
        engine_fail("process %d cannot go on: another that shared its memory was killed inside the "
                    "engine",
                    thread->process->pid);
}

void sharers_join(void)
{
    pids_differ |= parent_pid() == 0;
    lock_is_stuck = fail_if_holder_died;
    log_is_orphaned = sharer_is_gone;
    __atomic_store_n(&may_exist, true, __ATOMIC_SEQ_CST);
}

bool sharers_may_exist(void)
{
    return __atomic_load_n(&may_exist, __ATOMIC_SEQ_CST);
}

bool sharer_is_gone(const struct thread *thread)
{
    return thread->process != current_thread()->process && thread->tid &&
           !shares_memory(thread->tid) && can_tell();
}

bool sharer_died_active(void)
{
    return one_died_active;
}

void sharer_bury(struct thread *thread)
{
    one_died_active |= __atomic_exchange_n(&thread->is_active, 0, __ATOMIC_SEQ_CST);
    __atomic_store_n(&thread->wants_turn, false, __ATOMIC_SEQ_CST);
}
