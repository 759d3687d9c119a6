/* legacy.c: the two old ways into the kernel: int $0x80, and calls to the vsyscall page. */
#include "engine/base/shadow.h"
#include "engine/base/switch.h"
#include "engine/log/inputs.h"
#include "engine/run/memory/supply.h"
#include "engine/run/process/exit.h"
#include "engine/run/process/restrictions.h"
#include "engine/run/process/trial.h"
#include "engine/run/signal/signals.h"
#include "engine/run/syscall/effects.h"
#include "engine/run/syscall/syscall.h"
#include "engine/run/world/pass_on.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define VSYSCALL_PAGE 0xffffffffff600000ULL
#define VSYSCALL_SPACING 0x400

enum { UNSUPPORTED = -1, LEGACY_IPC = 117, LEGACY_PRCTL = 172, LEGACY_MMAP2 = 192 };
enum { IPC_SHMAT = 21, IPC_SHMDT = 22 };

/* The 32-bit calls that the engine has to know about, and the 64-bit call that does the same. */
static const struct legacy_call {
    short number, same_as;
    char name[16];
} legacy_calls[] = {
    {1, SYS_exit, "exit"},
    {2, SYS_fork, "fork"},
    {11, UNSUPPORTED, "execve"},
    {26, UNSUPPORTED, "ptrace"},
    {37, SYS_kill, "kill"},
    {45, SYS_brk, "brk"},
    {48, UNSUPPORTED, "signal"},
    {67, UNSUPPORTED, "sigaction"},
    {68, UNSUPPORTED, "sgetmask"},
    {69, UNSUPPORTED, "ssetmask"},
    {72, UNSUPPORTED, "sigsuspend"},
    {73, UNSUPPORTED, "sigpending"},
    {90, UNSUPPORTED, "mmap"},
    {91, SYS_munmap, "munmap"},
    {LEGACY_IPC, UNSUPPORTED, "ipc"},
    {119, UNSUPPORTED, "sigreturn"},
    {120, UNSUPPORTED, "clone"},
    {125, SYS_mprotect, "mprotect"},
    {126, UNSUPPORTED, "sigprocmask"},
    {163, UNSUPPORTED, "mremap"},
    {LEGACY_PRCTL, SYS_prctl, "prctl"},
    {173, UNSUPPORTED, "rt_sigreturn"},
    {174, UNSUPPORTED, "rt_sigaction"},
    {175, SYS_rt_sigprocmask, "rt_sigprocmask"},
    {176, SYS_rt_sigpending, "rt_sigpending"},
    {179, UNSUPPORTED, "rt_sigsuspend"},
    {186, UNSUPPORTED, "sigaltstack"},
    {190, SYS_vfork, "vfork"},
    {LEGACY_MMAP2, SYS_mmap, "mmap2"},
    {219, SYS_madvise, "madvise"},
    {238, SYS_tkill, "tkill"},
    {252, SYS_exit_group, "exit_group"},
    {270, SYS_tgkill, "tgkill"},
    {354, UNSUPPORTED, "seccomp"},
    {358, UNSUPPORTED, "execveat"},
    {380, SYS_pkey_mprotect, "pkey_mprotect"},
    {386, SYS_rseq, "rseq"},
    {397, UNSUPPORTED, "shmat"},
    {398, SYS_shmdt, "shmdt"},
    {435, SYS_clone3, "clone3"},
};

/* NULL for a call that goes to the kernel as it is. */
static const struct legacy_call *find_call(int number, const uint64_t *arguments)
{
    uint16_t operation = (uint16_t)arguments[0];
    if (number == LEGACY_IPC && operation != IPC_SHMAT && operation != IPC_SHMDT)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(legacy_calls); i++)
        if (legacy_calls[i].number == number)
            return &legacy_calls[i];
    return NULL;
}

static long emulate(struct thread *thread, const struct legacy_call *call, const uint64_t *given)
{
    char name[48];
    snprintf(name, sizeof name, "%s by int $0x80", call->name);
    if (call->same_as == UNSUPPORTED ||
        (call->number == LEGACY_PRCTL && given[0] == PR_SET_SECCOMP))
        exit_unsupported_call(thread, name, "the engine follows only the 64-bit form of this call");
    bool maps = call->number == LEGACY_MMAP2;
    const uint64_t arguments[] = {given[0], given[1],
                                  given[2], given[3] | (maps ? MAP_32BIT : 0),
                                  given[4], given[5] * (maps ? PAGE : 1)};
    if (restrictions_deny_mapping(thread, call->same_as, arguments))
        return -EACCES;
    thread->registers[RAX] = (uint64_t)call->same_as;
    return syscall_emulation_of(call->same_as)(thread, arguments);
}

void syscall_perform_legacy(struct thread *thread)
{
    uint64_t *registers = thread->registers, rax = registers[RAX];
    const uint64_t arguments[] = {(uint32_t)registers[RBX], (uint32_t)registers[RCX],
                                  (uint32_t)registers[RDX], (uint32_t)registers[RSI],
                                  (uint32_t)registers[RDI], (uint32_t)registers[RBP]};
    const struct legacy_call *call = find_call((int)rax, arguments);
    long result = (long)rax;
    if (restrictions_judge(thread, true, (int)rax, arguments, &result) == CALL_ALLOWED) {
        do {
            signals_before_call(thread);
            struct effects effects;
            bool is_translated = call && call->same_as != UNSUPPORTED;
            if (is_translated)
                supply_before_call(thread, call->same_as, arguments);
            else if (thread->process->thread_count > 1 || shadow_within(0, UINT32_MAX))
                inputs_give_up(thread, "it makes a 32-bit system call that cannot be redirected");
            effects_before(&effects, thread,
                           is_translated ? (uint64_t)call->same_as
                                         : FF_SYSCALL_32_BIT + (uint32_t)rax,
                           arguments);
            result = call ? emulate(thread, call, arguments)
                          : pass_on_through(thread, legacy_syscall, (long)rax, arguments);
            effects_after(&effects, result);
        } while (signals_must_retry(thread, &result));
    }
    if (result == SYSCALL_NOT_STARTED)
        thread->pc -= SYSCALL_LENGTH;
    registers[RAX] = result == SYSCALL_NOT_STARTED ? rax : (uint64_t)result;
    thread->log.needs_state = true;
}

static bool kernel_has_vsyscalls(void)
{
    /* xor %edi, %edi; call the page's `time` */
    static const uint8_t call_time[] = {0x31, 0xff, 0x48, 0xc7, 0xc0, 0x00,
                                        0x04, 0x60, 0xff, 0xff, 0xd0};
    static int signal = -1;
    if (signal < 0)
        signal = trial_run(call_time, sizeof call_time).signal;
    return signal == SIGTRAP;
}

/* The page holds no code. The kernel answers the fault, and returns to the caller. */
void syscall_perform_vsyscall(struct thread *thread)
{
    static const int numbers[] = {SYS_gettimeofday, SYS_time, SYS_getcpu};
    uint64_t *registers = thread->registers, entry = thread->pc, offset = entry - VSYSCALL_PAGE,
             caller;
    if (offset % VSYSCALL_SPACING || offset / VSYSCALL_SPACING >= COUNT_OF(numbers) ||
        !guest_read(&caller, registers[RSP], sizeof caller) || !kernel_has_vsyscalls())
        return;
    uint64_t rcx = registers[RCX], r11 = registers[R11];
    thread->signals.fault.info.si_signo = 0;
    registers[RAX] = (uint64_t)numbers[offset / VSYSCALL_SPACING];
    syscall_perform(thread);
    registers[RCX] = rcx;
    registers[R11] = r11;
    thread->log.needs_state = true;
    bool was_made = thread->pc == entry;
    thread->pc = entry;
    if (was_made && registers[RAX] == (uint64_t)-EFAULT) {
        signals_raise_fault(thread, SIGSEGV, SI_KERNEL, 0, 0);
    } else if (was_made) {
        thread->pc = caller;
        registers[RSP] += sizeof caller;
    }
}
