/* emulated.c: the system calls that the engine carries out itself, or adjusts. */
#include "engine/run/memory/memory.h"
#include "engine/run/process/clone.h"
#include "engine/run/process/controls.h"
#include "engine/run/process/exec.h"
#include "engine/run/process/exit.h"
#include "engine/run/process/limits.h"
#include "engine/run/process/ptrace.h"
#include "engine/run/process/seccomp.h"
#include "engine/run/signal/signals.h"
#include "engine/run/syscall/syscall.h"

static syscall_emulation *const emulations[] = {
    [SYS_rt_sigaction] = emulate_sigaction,
    [SYS_rt_sigprocmask] = emulate_sigprocmask,
    [SYS_rt_sigpending] = emulate_sigpending,
    [SYS_sigaltstack] = emulate_sigaltstack,
    [SYS_clone] = emulate_clone,
    [SYS_clone3] = emulate_clone3,
    [SYS_fork] = emulate_fork,
    [SYS_vfork] = emulate_vfork,
    [SYS_execve] = emulate_execve,
    [SYS_execveat] = emulate_execveat,
    [SYS_exit] = emulate_exit,
    [SYS_exit_group] = emulate_exit_group,
    [SYS_brk] = emulate_brk,
    [SYS_mmap] = emulate_mmap,
    [SYS_munmap] = emulate_munmap_of_own,
    [SYS_mprotect] = emulate_mprotect,
    [SYS_pkey_mprotect] = emulate_mprotect,
    [SYS_mremap] = emulate_mremap,
    [SYS_madvise] = emulate_madvise,
    [SYS_process_madvise] = emulate_process_madvise,
    [SYS_remap_file_pages] = emulate_remap_file_pages,
    [SYS_shmat] = emulate_shmat,
    [SYS_shmdt] = emulate_shmdt,
    [SYS_arch_prctl] = emulate_arch_prctl,
    [SYS_prctl] = emulate_prctl,
    [SYS_tkill] = emulate_kill,
    [SYS_tgkill] = emulate_kill,
    [SYS_rt_sigqueueinfo] = emulate_kill,
    [SYS_rt_tgsigqueueinfo] = emulate_kill,
    [SYS_pidfd_send_signal] = emulate_kill,
    [SYS_kill] = emulate_kill,
    [SYS_ioctl] = emulate_ioctl,
    [SYS_getrlimit] = emulate_getrlimit,
    [SYS_setrlimit] = emulate_setrlimit,
    [SYS_prlimit64] = emulate_prlimit,
    [SYS_ptrace] = emulate_ptrace,
    [SYS_seccomp] = emulate_seccomp,
    [SYS_rseq] = refuse_call, /* its critical sections go by address; C libraries do without */
};

syscall_emulation *syscall_emulation_of(long number)
{
    return (size_t)number < COUNT_OF(emulations) ? emulations[number] : NULL;
}
