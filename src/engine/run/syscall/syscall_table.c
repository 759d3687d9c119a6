/* syscall_table.c: the system calls that the engine has to know about. */
#include "engine/run/memory/memory.h"
#include "engine/run/process/clone.h"
#include "engine/run/process/controls.h"
#include "engine/run/process/exec.h"
#include "engine/run/process/exit.h"
#include "engine/run/process/proc_self.h"
#include "engine/run/signal/signals.h"
#include "engine/run/syscall/syscall.h"

#define ARGUMENT(index) (1 << (index))

static const struct syscall_facts facts_by_number[] = {
    [SYS_rt_sigaction] = {emulate_sigaction},
    [SYS_rt_sigprocmask] = {emulate_sigprocmask},
    [SYS_rt_sigpending] = {emulate_sigpending},
    [SYS_rt_sigtimedwait] = {emulate_sigtimedwait},
    [SYS_sigaltstack] = {emulate_sigaltstack},
    [SYS_clone] = {emulate_clone},
    [SYS_clone3] = {emulate_clone3},
    [SYS_fork] = {emulate_fork},
    [SYS_vfork] = {emulate_vfork},
    [SYS_execve] = {emulate_execve, ARGUMENT(0)},
    [SYS_execveat] = {emulate_execveat, ARGUMENT(1)},
    [SYS_exit] = {emulate_exit},
    [SYS_exit_group] = {emulate_exit_group},
    [SYS_brk] = {emulate_brk},
    [SYS_mmap] = {emulate_mmap},
    [SYS_munmap] = {emulate_munmap},
    [SYS_mprotect] = {emulate_mprotect},
    [SYS_pkey_mprotect] = {emulate_mprotect},
    [SYS_mremap] = {emulate_mremap},
    [SYS_madvise] = {emulate_madvise},
    [SYS_shmat] = {emulate_shmat},
    [SYS_shmdt] = {emulate_shmdt},
    [SYS_arch_prctl] = {emulate_arch_prctl},
    [SYS_prctl] = {emulate_prctl},
    [SYS_write] = {emulate_write},
    [SYS_writev] = {emulate_write},
    [SYS_pwrite64] = {emulate_write},
    [SYS_pwritev] = {emulate_write},
    [SYS_pwritev2] = {emulate_write},
    [SYS_tgkill] = {emulate_tgkill},
    [SYS_kill] = {emulate_kill},
    [SYS_close] = {emulate_close},
    [SYS_rseq] = {refuse_call}, /* its critical sections go by address; C libraries do without */

    [SYS_rt_sigsuspend] = {.wait_mask = ARGUMENT(0)},
    [SYS_ppoll] = {.wait_mask = ARGUMENT(3)},
    [SYS_epoll_pwait] = {.wait_mask = ARGUMENT(4)},
    [SYS_epoll_pwait2] = {.wait_mask = ARGUMENT(4)},
    [SYS_pselect6] = {.wait_mask = ARGUMENT(5), .wait_mask_is_indirect = true},
    [SYS_io_pgetevents] = {.wait_mask = ARGUMENT(5), .wait_mask_is_indirect = true},

    [SYS_open] = {NULL, ARGUMENT(0), LINK_OPENED, 1},
    [SYS_openat] = {NULL, ARGUMENT(1), LINK_OPENED, 2},
    [SYS_openat2] = {NULL, ARGUMENT(1), LINK_OPENED},
    [SYS_readlink] = {NULL, ARGUMENT(0), LINK_READ},
    [SYS_readlinkat] = {NULL, ARGUMENT(1), LINK_READ},
    [SYS_stat] = {NULL, ARGUMENT(0), LINK_FOLLOWED},
    [SYS_access] = {NULL, ARGUMENT(0), LINK_FOLLOWED},
    [SYS_statfs] = {NULL, ARGUMENT(0), LINK_FOLLOWED},
    [SYS_getxattr] = {NULL, ARGUMENT(0), LINK_FOLLOWED},
    [SYS_faccessat] = {NULL, ARGUMENT(1), LINK_FOLLOWED},
    [SYS_faccessat2] = {NULL, ARGUMENT(1), LINK_FOLLOWED, 3},
    [SYS_newfstatat] = {NULL, ARGUMENT(1), LINK_FOLLOWED, 3},
    [SYS_statx] = {NULL, ARGUMENT(1), LINK_FOLLOWED, 2},
    [SYS_chmod] = {NULL, ARGUMENT(0), LINK_FOLLOWED},
    [SYS_chown] = {NULL, ARGUMENT(0), LINK_FOLLOWED},
    [SYS_fchmodat] = {NULL, ARGUMENT(1), LINK_FOLLOWED},
    [SYS_fchownat] = {NULL, ARGUMENT(1), LINK_FOLLOWED, 4},
    [SYS_utimensat] = {NULL, ARGUMENT(1), LINK_FOLLOWED, 3},
    [SYS_creat] = {NULL, ARGUMENT(0)},
    [SYS_lstat] = {NULL, ARGUMENT(0)},
    [SYS_lchown] = {NULL, ARGUMENT(0)},
    [SYS_lgetxattr] = {NULL, ARGUMENT(0)},
    [SYS_truncate] = {NULL, ARGUMENT(0)},
    [SYS_chdir] = {NULL, ARGUMENT(0)},
    [SYS_chroot] = {NULL, ARGUMENT(0)},
    [SYS_mkdir] = {NULL, ARGUMENT(0)},
    [SYS_rmdir] = {NULL, ARGUMENT(0)},
    [SYS_unlink] = {NULL, ARGUMENT(0)},
    [SYS_mknod] = {NULL, ARGUMENT(0)},
    [SYS_memfd_create] = {NULL, ARGUMENT(0)},
    [SYS_mkdirat] = {NULL, ARGUMENT(1)},
    [SYS_mknodat] = {NULL, ARGUMENT(1)},
    [SYS_unlinkat] = {NULL, ARGUMENT(1)},
    [SYS_rename] = {NULL, ARGUMENT(0) | ARGUMENT(1)},
    [SYS_link] = {NULL, ARGUMENT(0) | ARGUMENT(1)},
    [SYS_symlink] = {NULL, ARGUMENT(0) | ARGUMENT(1)},
    [SYS_symlinkat] = {NULL, ARGUMENT(0) | ARGUMENT(2)},
    [SYS_linkat] = {NULL, ARGUMENT(1) | ARGUMENT(3)},
    [SYS_renameat] = {NULL, ARGUMENT(1) | ARGUMENT(3)},
    [SYS_renameat2] = {NULL, ARGUMENT(1) | ARGUMENT(3)},
};

const struct syscall_facts *syscall_facts(long number)
{
    static const struct syscall_facts ordinary;
    return (size_t)number < COUNT_OF(facts_by_number) ? &facts_by_number[number] : &ordinary;
}
