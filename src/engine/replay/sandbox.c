#include "engine/replay/sandbox.h"

#include "channel/raw_syscall.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define REFUSE BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)
#define ALLOW_IF(value) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1), ALLOW
/* The next `length` statements are for this call alone, and each way through them returns. */
#define FOR_CALL(number, length) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, length)

static const struct sock_filter rules[] = {
    LOAD(arch),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 1, 0),
    REFUSE,
    LOAD(nr),
    ALLOW_IF(SYS_mmap), /* of no file, since no descriptor can be had */
    ALLOW_IF(SYS_munmap),
    ALLOW_IF(SYS_mprotect),
    ALLOW_IF(SYS_mremap),
    ALLOW_IF(SYS_mincore),
    ALLOW_IF(SYS_rt_sigreturn),
    ALLOW_IF(SYS_rt_sigprocmask),
    ALLOW_IF(SYS_sched_yield),
    ALLOW_IF(SYS_nanosleep),
    ALLOW_IF(SYS_clock_gettime),
    ALLOW_IF(SYS_restart_syscall),
    ALLOW_IF(SYS_getpid),
    ALLOW_IF(SYS_exit_group),

    /* The priority-inheritance operations name other processes' threads. */
    FOR_CALL(SYS_futex, 6),
    LOAD(args[1]),
    ALLOW_IF(FUTEX_WAIT),
    ALLOW_IF(FUTEX_WAKE),
    REFUSE,

    /* Some advice poisons or pages out memory that others share. */
    FOR_CALL(SYS_madvise, 8),
    LOAD(args[2]),
    ALLOW_IF(MADV_DONTNEED),
    ALLOW_IF(MADV_HUGEPAGE),
    ALLOW_IF(MADV_POPULATE_WRITE),
    REFUSE,

    FOR_CALL(SYS_clone, 4),
    LOAD(args[0]),
    ALLOW_IF(CLONE_PARENT | SIGCHLD),
    REFUSE,

    REFUSE,
};

bool sandbox_enter(void)
{
    const struct sock_fprog program = {sizeof rules / sizeof *rules, (struct sock_filter *)rules};
    const struct rlimit no_core = {1, 1};
    /* A core file would be a way to write to the disk. A limit of 1 forbids one even through a
     * pipe. The other way also hides from the explorer which pages have been written. */
    return (raw_syscall(SYS_setrlimit, RLIMIT_CORE, &no_core) == 0 ||
            raw_syscall(SYS_prctl, PR_SET_DUMPABLE, 0) == 0) &&
           raw_syscall(SYS_close_range, 0, ~0U, 0) == 0 &&
           raw_syscall(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1) == 0 &&
           raw_syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                       &program) == 0;
}
