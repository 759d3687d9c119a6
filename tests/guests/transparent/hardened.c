// What a program forbids itself is forbidden, across an exec too, and it runs on all the same.
#include "scenes.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/resource.h>

enum { SET_MDWE = 65, GET_MDWE = 66 };

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(verdict) BPF_STMT(BPF_RET | BPF_K, verdict)
#define ON(number, verdict) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), RETURN(verdict)
#define INSTALL(flags, ...)                                                                        \
    install(flags, (struct sock_filter[]){__VA_ARGS__}, sizeof((struct sock_filter[]){__VA_ARGS__}))

static long install(int flags, struct sock_filter *code, size_t size)
{
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags,
                   &(struct sock_fprog){size / sizeof *code, code});
}

static int work(void)
{
    for (volatile int i = 0; i < 200000; i++)
        continue;
    return 0;
}

static int exec_self(const char *scene)
{
    return execl("/proc/self/exe", "hardened", scene, NULL);
}

static int narrow_filter(void)
{
    INSTALL(0, LOAD(nr), ON(SYS_exit_group, SECCOMP_RET_ALLOW), RETURN(SECCOMP_RET_KILL_PROCESS));
    return work();
}

static int forbidden_call(void)
{
    narrow_filter();
    return sigaltstack(NULL, NULL);
}

static int computed_errno(void)
{
    INSTALL(0, LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 1, 0),
            RETURN(SECCOMP_RET_ALLOW), LOAD(args[1]), BPF_STMT(BPF_ST, 3),
            BPF_STMT(BPF_ALU | BPF_MUL | BPF_K, 6), BPF_STMT(BPF_LDX | BPF_MEM, 3),
            BPF_STMT(BPF_ALU | BPF_SUB | BPF_X, 0), BPF_STMT(BPF_ALU | BPF_RSH | BPF_K, 1),
            BPF_STMT(BPF_ALU | BPF_OR | BPF_K, SECCOMP_RET_ERRNO), BPF_STMT(BPF_RET | BPF_A, 0));
    return work() + mprotect(NULL, 10, 0) < 0 ? errno : 0;
}

static int bad_filter(void)
{
    return INSTALL(0, BPF_JUMP(BPF_JMP | BPF_JA, 9, 0, 0), RETURN(SECCOMP_RET_ALLOW)) < 0 ? errno
                                                                                          : 0;
}

static int filters_across_exec(void)
{
    INSTALL(0, LOAD(nr), ON(SYS_getppid, SECCOMP_RET_ERRNO | 5),
            ON(SYS_shmat, SECCOMP_RET_KILL_PROCESS), RETURN(SECCOMP_RET_ALLOW));
    INSTALL(0, LOAD(nr), ON(SYS_getppid, SECCOMP_RET_LOG), RETURN(SECCOMP_RET_ALLOW));
    return exec_self("filtered");
}

static volatile bool is_filtered;

static void *die_once_filtered(void *unused)
{
    while (!is_filtered)
        usleep(100);
    getppid();
    _exit(1);
    return unused;
}

static int filter_for_all_threads(void)
{
    pthread_t thread = start(die_once_filtered, 0);
    is_filtered = INSTALL(SECCOMP_FILTER_FLAG_TSYNC, LOAD(nr),
                          ON(SYS_getppid, SECCOMP_RET_KILL_THREAD), RETURN(SECCOMP_RET_ALLOW)) == 0;
    return pthread_join(thread, NULL);
}

// Strict mode is refused inside a container's filter.
static int strict_mode(void)
{
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) != 0)
        raise(SIGKILL);
    return work() + getppid();
}

static int deny_write_execute(void)
{
    if (prctl(SET_MDWE, 1L, 0L, 0L, 0L) != 0)
        return 0;
    return prctl(SET_MDWE, 0L, 0L, 0L, 0L) == 0 || exec_self("denied");
}

static int is_denied(void)
{
    return prctl(GET_MDWE, 0L, 0L, 0L, 0L) != 1 ||
           mmap(NULL, PAGE, PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
               MAP_FAILED ||
           mprotect(map_pages(1, PROT_READ), PAGE, PROT_EXEC) == 0 || errno != EACCES ||
           mprotect(map_pages(1, PROT_EXEC), PAGE, PROT_READ | PROT_EXEC) != 0;
}

HANDLER(exit_with_3)
{
    _exit(3);
}

static int forbid_time_stamps(void)
{
    prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
    on_signal(SIGSEGV, exit_with_3, 0);
    return in_child(work) == 0 && __builtin_ia32_rdtsc();
}

static volatile char selector;

HANDLER(answer_call)
{
    selector = SYSCALL_DISPATCH_FILTER_ALLOW;
    REG(context, RAX) = info->si_syscall == SYS_getppid && REG(context, RAX) == SYS_getppid ? 4 : 0;
}

static int dispatch_calls(void)
{
    on_signal(SIGSYS, answer_call, 0);
    if (prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0L, 0L, &selector) != 0)
        return 4;
    selector = SYSCALL_DISPATCH_FILTER_BLOCK;
    return work() + getppid();
}

static int not_dumpable(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    return work() + exec_self("plain");
}

static bool can_map(size_t megabytes)
{
    return mmap(NULL, megabytes << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
           MAP_FAILED;
}

static int is_limited(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    return limit.rlim_cur != 100 << 20 || limit.rlim_max != 100 << 20 || !can_map(50) ||
           can_map(200);
}

static int limit_address_space(void)
{
    setrlimit(RLIMIT_AS, &(struct rlimit){100 << 20, 100 << 20});
    return is_limited() || exec_self("limited");
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return strcmp(argv[1], "filtered") == 0 ? (syscall(SYS_getppid) < 0 ? errno : 0)
               : strcmp(argv[1], "denied") == 0 ? is_denied()
                                                : strcmp(argv[1], "limited") == 0 && is_limited();
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    check("a filter that allows one call", in_child(narrow_filter) == 0);
    check("and kills at another", in_child(forbidden_call) == -SIGSYS);
    check("a filter that computes", in_child(computed_errno) == 25);
    check("a malformed filter", in_child(bad_filter) == EINVAL);
    check("filters across an exec", in_child(filters_across_exec) == 5);
    check("a filter for all threads", in_child(filter_for_all_threads) == 0);
    check("strict mode", in_child(strict_mode) == -SIGKILL);
    check("no writable code, across an exec", in_child(deny_write_execute) == 0);
    check("no time stamps", in_child(forbid_time_stamps) == 3);
    check("syscall user dispatch", in_child(dispatch_calls) == 4);
    check("not dumpable", in_child(not_dumpable) == 0);
    check("a limit on address space", in_child(limit_address_space) == 0);
}
