#include "engine/run/world/summons.h"

#define SUMMONS_CODE (-0x4647) /* which no program sends */

bool summons_send(int32_t pid, int32_t tid, enum summons_reason reason)
{
    siginfo_t info = {.si_signo = SUMMONS_SIGNAL, .si_code = SUMMONS_CODE, .si_errno = reason};
    return raw_syscall(SYS_rt_tgsigqueueinfo, pid, tid, SUMMONS_SIGNAL, &info) == 0;
}

bool summons_is(const siginfo_t *info)
{
    return info->si_signo == SUMMONS_SIGNAL && info->si_code == SUMMONS_CODE;
}

void summons_note(struct thread *thread, const siginfo_t *info)
{
    struct departure *departure = &thread->process->departure;
    if (info->si_errno != SUMMONS_PLAIN)
        departure->was_stopped = true;
    if (info->si_errno == SUMMONS_STOPPED_ITSELF)
        departure->stops_itself_again = thread->tid;
    __atomic_store_n(&departure->is_wanted, true, __ATOMIC_SEQ_CST);
}
