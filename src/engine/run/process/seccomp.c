#include "engine/run/process/seccomp.h"

#include "engine/run/process/exit.h"
#include "engine/run/process/filters.h"
#include "engine/run/world/pass_on.h"
#include "engine/run/world/world.h"

#include <errno.h>
#include <linux/audit.h>
#include <string.h>
#include <sys/prctl.h>

extern const char __ehdr_start[], etext[]; /* NOLINT(bugprone-reserved-identifier): the linker's */

static long install(uint64_t flags, struct sock_filter *code, unsigned length)
{
    struct sock_fprog program = {(unsigned short)length, code};
    return raw_syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

static bool allows_engine(const struct sock_filter *code, unsigned length)
{
    static const int needed[] = {
        SYS_futex,       SYS_mmap,         SYS_munmap,         SYS_mprotect,
        SYS_madvise,     SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn,
        SYS_sigaltstack, SYS_getpid,       SYS_getppid,        SYS_gettid,
        SYS_fstat,       SYS_fcntl,        SYS_readlink,       SYS_open,
        SYS_close,       SYS_clone,        SYS_execve,         SYS_execveat,
        SYS_shmctl,      SYS_prctl,        SYS_nanosleep,      SYS_rt_tgsigqueueinfo};
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (filter_run(code, length,
                       &(struct seccomp_data){.nr = needed[i], .arch = AUDIT_ARCH_X86_64}) !=
            SECCOMP_RET_ALLOW)
            return false;
    return true;
}

/* Only the kernel can ask a supervisor. */
static long install_supervised(struct thread *thread, const uint64_t *arguments,
                               const struct sock_filter *code, unsigned length)
{
    if (!allows_engine(code, length))
        exit_unsupported_call(thread, "seccomp",
                              "a filter with a listener would also catch the engine's own calls");
    return pass_on_as(thread, SYS_seccomp, arguments);
}

static void share_filter(struct thread *thread, void *context)
{
    const struct thread *caller = context;
    if (thread->process == caller->process)
        thread->restrictions.filter = caller->restrictions.filter;
}

/* The kernel gets the filter behind an instruction that allows everything. So it still checks the
 * code, the flags and the caller's right, and reports the mode. */
static long set_filter(struct thread *thread, const uint64_t *arguments)
{
    struct sock_filter all[1 + BPF_MAXINSNS] = {BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)},
                               *code = all + 1;
    struct sock_fprog program;
    uint64_t flags = (uint32_t)arguments[1];
    if (!guest_read(&program, arguments[2], sizeof program) || !program.len ||
        program.len > BPF_MAXINSNS ||
        !guest_read(code, (uint64_t)program.filter, program.len * sizeof *code))
        return pass_on_as(thread, SYS_seccomp, arguments); /* for its error */
    if (flags & SECCOMP_FILTER_FLAG_NEW_LISTENER)
        return install_supervised(thread, arguments, code, program.len);

    uint32_t chain = filters_add(thread->restrictions.filter, code, program.len);
    if (!chain)
        exit_unsupported_call(thread, "seccomp", "the engine has no room for more filters");
    bool is_full = program.len == BPF_MAXINSNS;
    if (is_full)
        code[0] = all[0];
    if (flags & SECCOMP_FILTER_FLAG_TSYNC)
        world_hold_process(thread);
    long result = install(flags, all + is_full, program.len + !is_full);
    if (result == 0)
        thread->restrictions.filter = chain;
    if (result == 0 && flags & SECCOMP_FILTER_FLAG_TSYNC)
        thread_for_each(share_filter, thread);
    world_release_process(thread);
    return result;
}

long emulate_seccomp(struct thread *thread, const uint64_t *arguments)
{
    if ((uint32_t)arguments[0] == SECCOMP_SET_MODE_FILTER)
        return set_filter(thread, arguments);
    if ((uint32_t)arguments[0] != SECCOMP_SET_MODE_STRICT || (uint32_t)arguments[1] ||
        arguments[2] || raw_syscall(SYS_prctl, PR_GET_SECCOMP) != 0)
        return pass_on_as(thread, SYS_seccomp, arguments);
    thread->restrictions.is_strict = channel_clock_avoids_rdtsc = true;
    raw_syscall(SYS_prctl, PR_SET_TSC, PR_TSC_SIGSEGV); /* as strict mode does */
    return 0;
}

/* The engine makes a few more calls, so each filter starts by allowing those from its code. */
static void install_one_natively(uint32_t chain)
{
    enum { ADDRESS = offsetof(struct seccomp_data, instruction_pointer) };
    uint64_t start = (uint64_t)__ehdr_start;
    const struct sock_filter prefix[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, ADDRESS + sizeof(uint32_t)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, start >> 32, 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, ADDRESS),
        BPF_STMT(BPF_ALU | BPF_SUB | BPF_K, (uint32_t)start),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, (uint64_t)etext - start, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_LD | BPF_IMM, 0),
    };
    struct sock_filter code[COUNT_OF(prefix) + BPF_MAXINSNS];
    unsigned length = filters_get(chain, mempcpy(code, prefix, sizeof prefix));
    if (install(0, code, COUNT_OF(prefix) + length) != 0)
        engine_fail("cannot hand a seccomp filter of %u instructions to the kernel", length);
}

void seccomp_install_natively(struct thread *thread)
{
    struct restrictions *restrictions = &thread->restrictions;
    for (uint32_t done = 0; done != restrictions->filter;) {
        uint32_t oldest = restrictions->filter;
        while (filters_previous(oldest) != done)
            oldest = filters_previous(oldest);
        install_one_natively(done = oldest);
    }
    restrictions->filter = 0;
    if (restrictions->is_strict)
        raw_syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 0, NULL);
}
