// A tracer sees its child's own signals and registers, however it attaches.
// NOLINTBEGIN(clang-analyzer-unix.Vfork): what a vfork child does is under test
#include "scenes.h"
#include <sys/ptrace.h>
#include <sys/user.h>

static volatile long go_on;

OPAQUE static int work(void)
{
    for (volatile int i = 0; i < 300000; i++)
        continue;
    return sbrk(1 << 20) == (void *)-1 || *((volatile char *)sbrk(0) - 1);
}

static int next_stop(pid_t child, enum __ptrace_request request)
{
    int status;
    REQUIRE(ptrace(request, child, 0, 0) == 0 && waitpid(child, &status, __WALL) == child);
    return WIFSTOPPED(status) ? WSTOPSIG(status) : -WEXITSTATUS(status);
}

static struct user_regs_struct registers_of(pid_t child)
{
    struct user_regs_struct registers;
    REQUIRE(ptrace(PTRACE_GETREGS, child, 0, &registers) == 0);
    return registers;
}

static void check_breakpoint(void)
{
    pid_t child = fork();
    if (child == 0) {
        work();
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        raise(SIGSTOP);
        _exit(work());
    }
    waitpid(child, NULL, 0);
    long word = ptrace(PTRACE_PEEKTEXT, child, work, 0);
    ptrace(PTRACE_POKETEXT, child, work, (word & ~0xffL) | 0xcc);
    check("a breakpoint in code that has run", next_stop(child, PTRACE_CONT) == SIGTRAP);
    struct user_regs_struct registers = registers_of(child);
    check("its address", --registers.rip == (uintptr_t)work);
    ptrace(PTRACE_POKETEXT, child, work, word);
    ptrace(PTRACE_SETREGS, child, 0, &registers);
    check("no other signal", next_stop(child, PTRACE_CONT) == 0);
}

static void *wait_with_all_blocked(void *file)
{
    char byte;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    return (void *)read((int)(intptr_t)file, &byte, 1);
}

static void check_attach_among_threads(void)
{
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    pid_t child = fork();
    if (child == 0)
        _exit(join(start(wait_with_all_blocked, ends[0])) != 1 || work());
    await_state(child, 'S');
    REQUIRE(ptrace(PTRACE_ATTACH, child, 0, 0) == 0 && waitpid(child, NULL, 0) == child);
    REQUIRE(write(ends[1], "", 1) == 1);
    check("attaching to blocked threads", next_stop(child, PTRACE_CONT) == 0);
}

static void check_seize_stopped(bool stops_itself)
{
    pid_t child = fork();
    if (child == 0) {
        if (stops_itself)
            raise(SIGSTOP);
        while (!go_on)
            continue;
        _exit(work());
    }
    if (!stops_itself)
        kill(child, SIGSTOP);
    waitpid(child, NULL, WUNTRACED);
    REQUIRE(ptrace(PTRACE_SEIZE, child, 0, 0) == 0 && waitpid(child, NULL, 0) == child);
    ptrace(PTRACE_POKEDATA, child, &go_on, 1);
    check("seizing a stopped child", !stops_itself || registers_of(child).orig_rax == SYS_tgkill);
    check("which then ends", next_stop(child, PTRACE_CONT) == 0);
}

static void check_vfork_and_exec(void)
{
    pid_t child = vfork();
    if (child == 0) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        _exit(execl("/bin/false", "false", NULL));
    }
    waitpid(child, NULL, 0);
    check("an exec after vfork",
          next_stop(child, PTRACE_SINGLESTEP) == SIGTRAP && next_stop(child, PTRACE_CONT) == -1);
}

int main(void)
{
    check_breakpoint();
    check_attach_among_threads();
    check_seize_stopped(true);
    check_seize_stopped(false);
    check_vfork_and_exec();
}
// NOLINTEND(clang-analyzer-unix.Vfork)
