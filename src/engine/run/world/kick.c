#include "engine/run/world/kick.h"

/* A signal that the engine never blocks, marked by a value that no program sends. */
#define KICK_SIGNAL SIGFPE
#define KICK_CODE (-0x4646)

bool kick(struct thread *thread)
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

void kick_shut_out(struct thread *thread)
{
    lock_acquire(&thread->kick_lock);
    __atomic_store_n(&thread->is_active, 0, __ATOMIC_SEQ_CST);
    bool was_kicked = thread->was_kicked;
    thread->was_kicked = false;
    lock_release(&thread->kick_lock);
    /* Any system call takes a kick that is on its way, which must not meet the program's own. */
    if (was_kicked)
        raw_syscall(SYS_getpid);
}

bool kick_is(const siginfo_t *info)
{
    return info->si_signo == KICK_SIGNAL && info->si_code == KICK_CODE;
}
