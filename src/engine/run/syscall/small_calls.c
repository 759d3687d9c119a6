/* small_calls.c: system calls that need only a little of the engine. */
#include "engine/base/switch.h"
#include "engine/log/log.h"
#include "engine/log/messages.h"
#include "engine/run/memory/memory.h"
#include "engine/run/signal/signals.h"
#include "engine/run/syscall/syscall.h"
#include "engine/run/world.h"

#include <asm/prctl.h>
#include <errno.h>
#include <string.h>
#include <sys/prctl.h>

#define USER_ADDRESS_LIMIT ((1ULL << 47) - PAGE)

long pass_on(struct thread *thread, const uint64_t *arguments)
{
    world_deactivate(thread);
    long result = guest_syscall((long)thread->registers[RAX], arguments);
    world_activate(thread);
    return result;
}

long refuse_call(struct thread *thread, const uint64_t *arguments)
{
    (void)thread;
    (void)arguments;
    return -ENOSYS;
}

long emulate_arch_prctl(struct thread *thread, const uint64_t *arguments)
{
    int code = (int)arguments[0];
    uint64_t *base =
        code == ARCH_SET_FS || code == ARCH_GET_FS ? &thread->fs_base : &thread->gs_base;
    if (code == ARCH_GET_FS || code == ARCH_GET_GS)
        return guest_write(arguments[1], base, sizeof *base) ? 0 : -EFAULT;
    if (code >> 8 == 0x50) /* shadow stacks, which translated returns would not keep */
        return -EINVAL;
    if (code != ARCH_SET_FS && code != ARCH_SET_GS)
        return pass_on(thread, arguments);
    if (arguments[1] >= USER_ADDRESS_LIMIT)
        return -EPERM;
    *base = arguments[1];
    thread->log.needs_state = true;
    return 0;
}

long emulate_prctl(struct thread *thread, const uint64_t *arguments)
{
    if ((int)arguments[0] == PR_SET_SYSCALL_USER_DISPATCH) /* it goes by the caller's address */
        return -EINVAL;
    long result = pass_on(thread, arguments);
    char name[16] = "";
    if ((int)arguments[0] == PR_SET_NAME && result == 0 &&
        raw_syscall(SYS_prctl, PR_GET_NAME, name) == 0)
        log_event(thread, FF_EVENT_RENAME, NULL, 0, name, strlen(name));
    return result;
}

long emulate_write(struct thread *thread, const uint64_t *arguments)
{
    long result = pass_on(thread, arguments);
    if (result > 0 && (int)arguments[0] == thread->process->memory_file)
        memory_forget_code();
    return result;
}

long emulate_close(struct thread *thread, const uint64_t *arguments)
{
    if ((int)arguments[0] == thread->process->memory_file)
        thread->process->memory_file = -1;
    return pass_on(thread, arguments);
}

long emulate_sigtimedwait(struct thread *thread, const uint64_t *arguments)
{
    long held = signals_take_held(thread, arguments);
    return held ? held : pass_on(thread, arguments);
}

static bool is_stop(int signal)
{
    return signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

/* The shell sees only the recorder, which therefore stops too, and must go on when this does. */
static long stop_self(struct thread *thread, const uint64_t *arguments)
{
    struct channel *channel = engine.channel;
    int32_t recorder = channel->settings.recorder_pid;
    if (raw_syscall(SYS_getppid) != recorder)
        return pass_on(thread, arguments);
    __atomic_store_n(&channel->program_stops_itself, 1, __ATOMIC_SEQ_CST);
    long result = pass_on(thread, arguments);
    __atomic_store_n(&channel->program_stops_itself, 0, __ATOMIC_SEQ_CST);
    raw_syscall(SYS_kill, recorder, SIGCONT);
    return result;
}

long emulate_tgkill(struct thread *thread, const uint64_t *arguments)
{
    bool stops_self = (int)arguments[0] == thread->process->pid && is_stop((int)arguments[2]);
    return stops_self ? stop_self(thread, arguments) : pass_on(thread, arguments);
}

long emulate_kill(struct thread *thread, const uint64_t *arguments)
{
    int target = (int)arguments[0], signal = (int)arguments[1];
    if (target == thread->process->pid && is_stop(signal))
        return stop_self(thread, arguments);
    bool spares_caller = target > 0 ? target != thread->process->pid
                                    : target < -1 && -target != raw_syscall(SYS_getpgrp);
    return is_stop(signal) && spares_caller ? syscall_with_ring_held(SYS_kill, arguments)
                                            : pass_on(thread, arguments);
}
