/* Any call that is not in the table goes to the kernel as it is. */
#include "engine/run/syscall.h"

#include "engine/base/support.h"
#include "engine/base/switch.h"
#include "engine/log/log.h"
#include "engine/log/messages.h"
#include "engine/run/kernel_writes.h"
#include "engine/run/lifetime.h"
#include "engine/run/memory.h"
#include "engine/run/proc_self.h"
#include "engine/run/signals.h"
#include "engine/run/world.h"

#include <asm/prctl.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>

#define SYSCALL_LENGTH 2
#define USER_ADDRESS_LIMIT ((1ULL << 47) - PAGE)

static long pass_on(struct thread *thread, const uint64_t *arguments)
{
    world_deactivate(thread);
    long result = guest_syscall((long)thread->registers[RAX], arguments);
    world_activate(thread);
    return result;
}

static long refuse(struct thread *thread, const uint64_t *arguments)
{
    (void)thread;
    (void)arguments;
    return -ENOSYS;
}

static long emulate_arch_prctl(struct thread *thread, const uint64_t *arguments)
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

static long emulate_prctl(struct thread *thread, const uint64_t *arguments)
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

static long emulate_write(struct thread *thread, const uint64_t *arguments)
{
    long result = pass_on(thread, arguments);
    if (result > 0 && (int)arguments[0] == thread->process->memory_file)
        memory_forget_code();
    return result;
}

static long emulate_close(struct thread *thread, const uint64_t *arguments)
{
    if ((int)arguments[0] == thread->process->memory_file)
        thread->process->memory_file = -1;
    return pass_on(thread, arguments);
}

static long emulate_sigtimedwait(struct thread *thread, const uint64_t *arguments)
{
    long held = signals_take_held(thread, arguments);
    return held ? held : pass_on(thread, arguments);
}

static long emulate_kill(struct thread *thread, const uint64_t *arguments)
{
    int target = (int)arguments[0], signal = (int)arguments[1];
    bool stops = signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
    bool spares_caller = target > 0 ? target != thread->process->pid
                                    : target < -1 && -target != raw_syscall(SYS_getpgrp);
    return stops && spares_caller ? syscall_with_ring_held(SYS_kill, arguments)
                                  : pass_on(thread, arguments);
}

#define ARGUMENT(index) (1 << (index))

/* How a call treats the link /proc/self/exe. */
enum link_use { LINK_KEPT, LINK_FOLLOWED, LINK_OPENED, LINK_READ };

static const struct syscall_facts {
    long (*emulate)(struct thread *thread, const uint64_t *arguments);
    uint8_t paths; /* which arguments are */
    uint8_t link_use;
    uint8_t flags_argument; /* if not 0, it may ask for links not to be followed */
    uint8_t wait_mask;      /* which argument points to a signal mask to wait with */
    bool wait_mask_is_indirect;
} facts_by_number[] = {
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
    [SYS_kill] = {emulate_kill},
    [SYS_close] = {emulate_close},
    [SYS_rseq] = {refuse}, /* its critical sections go by address; C libraries do without */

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

struct call {
    long number;
    const struct syscall_facts *facts;
    uint64_t arguments[6];
    char paths[2 * PATH_MAX];
    size_t paths_size;
};

static void read_paths(struct call *call)
{
    call->paths_size = 0;
    for (unsigned rest = call->facts->paths; rest; rest &= rest - 1) {
        char *path = call->paths + call->paths_size;
        guest_read_string(path, call->arguments[__builtin_ctz(rest)], PATH_MAX);
        call->paths_size += strlen(path) + 1;
    }
}

static long pass_on_path(struct thread *thread, const struct call *call)
{
    const struct syscall_facts *facts = call->facts;
    unsigned index = __builtin_ctz(facts->paths);
    uint64_t arguments[6];
    memcpy(arguments, call->arguments, sizeof arguments);
    if (proc_self_names_executable(thread, call->paths)) {
        if (facts->link_use == LINK_READ)
            return proc_self_read_link(arguments[index + 1], (int)arguments[index + 2]);
        uint64_t no_follow = facts->link_use == LINK_OPENED ? O_NOFOLLOW : AT_SYMLINK_NOFOLLOW;
        if (!facts->flags_argument || !(arguments[facts->flags_argument] & no_follow))
            arguments[index] = (uint64_t)engine.executable;
    }
    long result = pass_on(thread, arguments);
    if (result >= 0 && facts->link_use == LINK_OPENED &&
        proc_self_names_memory(thread, call->paths))
        thread->process->memory_file = (int)result;
    return result;
}

/* A handler that interrupts the wait runs with the wait's mask, and returns to the old one. */
static long pass_on_wait(struct thread *thread, const struct call *call)
{
    uint64_t address = call->arguments[__builtin_ctz(call->facts->wait_mask)], mask;
    if (call->facts->wait_mask_is_indirect &&
        !(address && guest_read(&address, address, sizeof address)))
        address = 0;
    if (!address || !guest_read(&mask, address, sizeof mask))
        return pass_on(thread, call->arguments);
    if (signals_are_waiting(thread))
        return SYSCALL_NOT_STARTED;

    /* The kernel does not know of a held signal that the new mask lets through. */
    struct thread_signals *signals = &thread->signals;
    signals->wait_mask = mask & ~UNBLOCKABLE_SIGNALS;
    signals->has_wait_mask = true;
    bool releases_one = signals_are_waiting(thread) && !thread->attention;
    long result = releases_one ? -EINTR : pass_on(thread, call->arguments);
    signals->has_wait_mask = result == -EINTR && signals_are_waiting(thread);
    return result;
}

static long attempt(struct thread *thread, const struct call *call)
{
    if (call->facts->emulate)
        return call->facts->emulate(thread, call->arguments);
    if (call->facts->link_use != LINK_KEPT)
        return pass_on_path(thread, call);
    return call->facts->wait_mask ? pass_on_wait(thread, call) : pass_on(thread, call->arguments);
}

/* Tries again when it was only the engine, or a signal that the program blocks, that interrupted.
 */
static long carry_out(struct thread *thread, const struct call *call)
{
    for (;;) {
        thread->attention = false;
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        if (signals_are_waiting(thread))
            thread->attention = true;
        long result = attempt(thread, call);
        bool was_interrupted =
            result == SYSCALL_NOT_STARTED || (result == -EINTR && thread->attention);
        if (!was_interrupted || signals_are_waiting(thread))
            return result;
        signals_apply_mask(thread);
    }
}

struct write_logging {
    struct thread *thread;
    long number;
};

static void log_kernel_write(void *context, uint64_t address, uint64_t size, bool certain)
{
    const struct write_logging *logging = context;
    log_memory(logging->thread, address, size, certain ? FF_MEMORY_SYSCALL : FF_MEMORY_SNAPSHOT,
               (uint64_t)logging->number);
}

static void finish(struct thread *thread, const struct call *call, long result)
{
    if (result == SYSCALL_NOT_STARTED) {
        thread->pc -= SYSCALL_LENGTH;
        result = FF_SYSCALL_RESTARTED;
    } else {
        thread->registers[RAX] = (uint64_t)result;
        if (engine.level == FF_LEVEL_FULL && thread->log.is_recording)
            kernel_writes(call->number, call->arguments, result, log_kernel_write,
                          &(struct write_logging){thread, call->number});
    }
    thread->log.needs_state |= engine.level == FF_LEVEL_FULL;
    LOG_EVENT(thread, FF_EVENT_SYSCALL_RETURN, call->number, result);
}

void syscall_perform(struct thread *thread)
{
    static const struct syscall_facts ordinary;
    uint64_t *registers = thread->registers;
    struct call call; /* the paths are too large to clear each time */
    const uint64_t arguments[] = {registers[RDI], registers[RSI], registers[RDX],
                                  registers[R10], registers[R8],  registers[R9]};
    memcpy(call.arguments, arguments, sizeof arguments);
    call.number = (int)registers[RAX];
    call.facts =
        (size_t)call.number < COUNT_OF(facts_by_number) ? &facts_by_number[call.number] : &ordinary;
    read_paths(&call);
    LOG_EVENT_WITH(thread, FF_EVENT_SYSCALL, call.paths, call.paths_size, call.number, arguments[0],
                   arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);
    registers[RCX] = thread->pc;
    registers[R11] = thread->flags;
    if (call.number != SYS_rt_sigreturn)
        finish(thread, &call, carry_out(thread, &call));
    else if (!signal_frame_pop(thread))
        signals_raise_fault(thread, SIGSEGV, SI_KERNEL, 0, 0);
}

void syscall_perform_legacy(struct thread *thread)
{
    enum { LEGACY_EXIT = 1, LEGACY_EXIT_GROUP = 252 };
    uint64_t *registers = thread->registers, result = (uint32_t)registers[RAX];
    if (result == LEGACY_EXIT || result == LEGACY_EXIT_GROUP) {
        (result == LEGACY_EXIT ? emulate_exit : emulate_exit_group)(thread, &registers[RBX]);
        thread->pc -= SYSCALL_LENGTH;
        return;
    }
    world_deactivate(thread);
    registers[RAX] = legacy_syscall(registers);
    world_activate(thread);
    thread->log.needs_state = true;
}
