/* requests.c: what calls write that do many things, with one argument to say which.
 *
 * A request that is not listed may write anywhere. An ioctl's number declares a direction and a
 * size, but many write less, more, or behind pointers, so those are never believed. */
#include "abi/table/rules.h"

#include <asm/ioctls.h>
#include <asm/prctl.h>
#include <asm/termbits.h>
#include <fcntl.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/keyctl.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/user.h>

/* The requests from `first` to `last` write `size` bytes when they succeed. The first match holds.
 */
struct request {
    uint32_t first, last, size;
};

/* clang-format off */
#define GIVES(code, size) {code, code, size}
#define SILENT(code) {code, code, 0}
#define SILENT_RANGE(first, last) {first, last, 0}
/* clang-format on */

static void look_up(struct syscall_inquiry *call, unsigned code_argument, unsigned pointer,
                    const struct request *requests, size_t count)
{
    uint32_t code = (uint32_t)call->arguments[code_argument];
    for (const struct request *request = requests; request < requests + count; request++) {
        if (code >= request->first && code <= request->last) {
            wrote_on_success(call, at_argument(call, pointer), request->size);
            return;
        }
    }
    wrote_anywhere(call);
}

#define LOOK_UP(call, code_argument, pointer, ...)                                                 \
    do {                                                                                           \
        static const struct request requests[] = {__VA_ARGS__};                                    \
        look_up(call, code_argument, pointer, requests, LENGTH_OF(requests));                      \
    } while (false)

static void wrote_interfaces(struct syscall_inquiry *call, place whole)
{
    struct ifconf list;
    if (!may_succeed(call) || !fetch(call, &list, whole, sizeof list))
        return;
    wrote(call, whole, INT);
    wrote(call, behind(whole, offsetof(struct ifconf, ifc_buf), list.ifc_buf),
          list.ifc_len > 0 ? (uint64_t)list.ifc_len : 0);
}

/* The head comes back whatever the result, and says how many extents follow. */
static void wrote_extents(struct syscall_inquiry *call, place whole)
{
    struct fiemap head;
    if (!fetch(call, &head, whole, sizeof head))
        return;
    call->is_bound |= call->result < 0;
    uint64_t count =
        least(call->is_bound ? UINT32_MAX : head.fm_mapped_extents, head.fm_extent_count);
    wrote(call, whole, sizeof head + count * sizeof *head.fm_extents);
}

void rule_ioctl(struct syscall_inquiry *call)
{
    static const struct request requests[] = {
#include "abi/table/ioctls.def"
    };
    uint32_t code = (uint32_t)call->arguments[1];
    if (call->result == -ENOTTY || call->result == -EBADF)
        return;
    if (code == SIOCGIFCONF)
        wrote_interfaces(call, at_argument(call, 2));
    else if (code == FS_IOC_FIEMAP)
        wrote_extents(call, at_argument(call, 2));
    else
        look_up(call, 1, 2, requests, LENGTH_OF(requests));
}

void rule_fcntl(struct syscall_inquiry *call)
{
    LOOK_UP(call, 1, 2, GIVES(F_GETLK, FLOCK), GIVES(F_OFD_GETLK, FLOCK),
            GIVES(F_GETOWN_EX, 2 * INT), GIVES(F_GET_RW_HINT, LONG),
            SILENT_RANGE(F_DUPFD, F_SETOWN_EX), SILENT_RANGE(F_OFD_SETLK, F_OFD_SETLKW),
            SILENT_RANGE(F_SETLEASE, F_SET_RW_HINT));
}

void rule_prctl(struct syscall_inquiry *call)
{
    enum { GET_AUXV = 0x41555856, LAST_KNOWN = 68 };
    int option = (int)call->arguments[0];
    if (option == GET_AUXV)
        wrote(call, at_argument(call, 1), result_up_to(call, call->arguments[2]));
    else if (option == PR_SET_MM && call->arguments[1] == PR_SET_MM_MAP_SIZE)
        wrote_on_success(call, at_argument(call, 2), INT);
    else if (option == PR_SCHED_CORE && call->arguments[1] == PR_SCHED_CORE_GET)
        wrote_on_success(call, at_argument(call, 4), LONG);
    else
        LOOK_UP(call, 0, 1, GIVES(PR_GET_NAME, 16), GIVES(PR_GET_PDEATHSIG, INT),
                GIVES(PR_GET_TSC, INT), GIVES(PR_GET_CHILD_SUBREAPER, INT),
                GIVES(PR_GET_TID_ADDRESS, LONG), SILENT_RANGE(0, LAST_KNOWN), SILENT(PR_SET_VMA),
                SILENT(PR_SET_PTRACER));
}

void rule_arch_prctl(struct syscall_inquiry *call)
{
    enum { OLD_CET_STATUS = 0x3001, SHADOW_STACK_ENABLE = 0x5001, SHADOW_STACK_STATUS = 0x5005 };
    LOOK_UP(call, 0, 1, GIVES(ARCH_GET_FS, LONG), GIVES(ARCH_GET_GS, LONG),
            GIVES(ARCH_GET_XCOMP_SUPP, LONG), GIVES(ARCH_GET_XCOMP_PERM, LONG),
            GIVES(ARCH_GET_XCOMP_GUEST_PERM, LONG), GIVES(SHADOW_STACK_STATUS, LONG),
            SILENT_RANGE(ARCH_SET_GS, ARCH_REQ_XCOMP_GUEST_PERM), SILENT(OLD_CET_STATUS),
            SILENT_RANGE(SHADOW_STACK_ENABLE, SHADOW_STACK_STATUS));
}

void rule_ptrace(struct syscall_inquiry *call)
{
    if (call->arguments[0] == PTRACE_POKETEXT || call->arguments[0] == PTRACE_POKEDATA) {
        place word = at_argument(call, 2);
        word.target = (int32_t)call->arguments[1];
        wrote_on_success(call, word, LONG);
        return;
    }
    LOOK_UP(call, 0, 3, {PTRACE_PEEKTEXT, PTRACE_PEEKUSER, LONG},
            GIVES(PTRACE_GETREGS, sizeof(struct user_regs_struct)),
            GIVES(PTRACE_GETFPREGS, sizeof(struct user_fpregs_struct)),
            GIVES(PTRACE_GETEVENTMSG, LONG), GIVES(PTRACE_GETSIGINFO, SIGINFO),
            SILENT_RANGE(PTRACE_TRACEME, PTRACE_DETACH), SILENT(PTRACE_SYSCALL),
            SILENT(PTRACE_SETOPTIONS), SILENT(PTRACE_SETSIGINFO),
            SILENT_RANGE(PTRACE_SEIZE, PTRACE_LISTEN));
}

void rule_keyctl(struct syscall_inquiry *call)
{
    int request = (int)call->arguments[0];
    if (request == KEYCTL_DESCRIBE || request == KEYCTL_READ || request == KEYCTL_GET_SECURITY)
        perhaps_wrote(call, at_argument(call, 2), result_up_to(call, call->arguments[3]));
    else
        LOOK_UP(call, 0, 0, SILENT_RANGE(KEYCTL_GET_KEYRING_ID, KEYCTL_GET_PERSISTENT));
}

/* Its result is an int, which the kernel does not widen. */
void rule_modify_ldt(struct syscall_inquiry *call)
{
    enum { READ_TABLE = 0, READ_DEFAULT = 2 };
    int request = (int)call->arguments[0];
    call->is_bound |= (int32_t)call->result < 0;
    if (request == READ_TABLE || request == READ_DEFAULT)
        wrote(call, at_argument(call, 1), result_up_to(call, call->arguments[2]));
}

void rule_syslog(struct syscall_inquiry *call)
{
    enum { READ = 2, READ_AND_CLEAR = 4 };
    int request = (int)call->arguments[0];
    if (request >= READ && request <= READ_AND_CLEAR)
        wrote(call, at_argument(call, 1), result_up_to(call, (uint32_t)call->arguments[2]));
}

void rule_msgctl(struct syscall_inquiry *call)
{
    enum { STATUS = sizeof(struct msqid_ds), LIMITS = sizeof(struct msginfo) };
    LOOK_UP(call, 1, 2, GIVES(IPC_STAT, STATUS), GIVES(MSG_STAT, STATUS),
            GIVES(MSG_STAT_ANY, STATUS), GIVES(IPC_INFO, LIMITS), GIVES(MSG_INFO, LIMITS),
            SILENT(IPC_RMID), SILENT(IPC_SET));
}

/* GETALL is left out: only the set knows how many values it has. */
void rule_semctl(struct syscall_inquiry *call)
{
    enum { STATUS = sizeof(struct semid_ds), LIMITS = sizeof(struct seminfo) };
    LOOK_UP(call, 2, 3, GIVES(IPC_STAT, STATUS), GIVES(SEM_STAT, STATUS),
            GIVES(SEM_STAT_ANY, STATUS), GIVES(IPC_INFO, LIMITS), GIVES(SEM_INFO, LIMITS),
            SILENT(IPC_RMID), SILENT(IPC_SET), SILENT(GETPID), SILENT(GETVAL),
            SILENT_RANGE(GETNCNT, SETALL));
}

void rule_shmctl(struct syscall_inquiry *call)
{
    enum { STATUS = sizeof(struct shmid_ds) };
    LOOK_UP(call, 1, 2, GIVES(IPC_STAT, STATUS), GIVES(SHM_STAT, STATUS),
            GIVES(SHM_STAT_ANY, STATUS), GIVES(IPC_INFO, sizeof(struct shminfo)),
            GIVES(SHM_INFO, sizeof(struct shm_info)), SILENT(IPC_RMID), SILENT(IPC_SET),
            SILENT(SHM_LOCK), SILENT(SHM_UNLOCK));
}

void rule_seccomp(struct syscall_inquiry *call)
{
    LOOK_UP(call, 0, 2, GIVES(SECCOMP_GET_NOTIF_SIZES, sizeof(struct seccomp_notif_sizes)),
            SILENT_RANGE(SECCOMP_SET_MODE_STRICT, SECCOMP_GET_ACTION_AVAIL));
}
