// The program finds no thread, child, descriptor or signal state that it did not make.
#include "check.h"
#include <glob.h>
#include <sys/prctl.h>

static size_t matches(const char *pattern)
{
    glob_t found;
    REQUIRE(glob(pattern, 0, NULL, &found) == 0);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static bool links_to(const char *link, const char *path)
{
    char target[PAGE] = "";
    return readlink(link, target, sizeof target - 1) > 0 && !strcmp(target, path);
}

int main(int argc __attribute__((unused)), char **argv)
{
    check("one thread", matches("/proc/self/task/*") == 1);
    check("three descriptors, and the one that lists them", matches("/proc/self/fd/*") == 4);
    check("no children", waitpid(-1, NULL, WNOHANG | __WALL) == -1 && errno == ECHILD);
    stack_t stack;
    check("no alternate stack", !sigaltstack(NULL, &stack) && stack.ss_flags == SS_DISABLE);
    for (int number = 1; number <= SIGSYS; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        if (action.sa_handler != SIG_DFL || is_blocked(number))
            printf("signal %d is not as by default\n", number);
    }
    int death_signal = -1;
    check("no parent-death signal", !prctl(PR_GET_PDEATHSIG, &death_signal) && !death_signal);

    char by_pid[64];
    snprintf(by_pid, sizeof by_pid, "/proc/%d/exe", getpid());
    check("/proc/PID/exe", links_to(by_pid, argv[0]));
    check("/proc/thread-self/exe", links_to("/proc/thread-self/exe", argv[0]));

    pthread_attr_t attributes;
    void *low;
    size_t size;
    REQUIRE(pthread_getattr_np(pthread_self(), &attributes) == 0);
    pthread_attr_getstack(&attributes, &low, &size);
    check("the stack's bounds", (uintptr_t)&size - (uintptr_t)low < size && size > 1 << 20);
    for (char **variable = environ; *variable; variable++)
        puts(*variable);
}
