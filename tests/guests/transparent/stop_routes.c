// However a process is stopped, the others run on and it can be continued.
#include "scenes.h"

enum { BY_THREAD_ID, BY_TKILL, BY_QUEUE, BY_PIDFD, BY_GROUP, ROUTES };

static void *stop(void *route)
{
    switch ((intptr_t)route) {
    case BY_THREAD_ID:
        return (void *)(intptr_t)kill(gettid(), SIGSTOP);
    case BY_TKILL:
        return (void *)syscall(SYS_tkill, getpid(), SIGSTOP);
    case BY_QUEUE:
        return (void *)(intptr_t)sigqueue(getpid(), SIGSTOP, (union sigval){0});
    case BY_PIDFD:
        return (void *)syscall(SYS_pidfd_send_signal, syscall(SYS_pidfd_open, getpid(), 0), SIGSTOP,
                               NULL, 0);
    default:
        return (void *)(intptr_t)kill(0, SIGSTOP);
    }
}

static bool stops_and_continues(int route)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        REQUIRE(setpgid(0, 0) == 0);
        _exit((int)join(start(stop, route)));
    }
    bool stopped = waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status);
    uint8_t *fresh = map_pages(1, PROT_READ | PROT_WRITE | PROT_EXEC);
    emit_return(fresh, route);
    return stopped && run_code(fresh) == route && kill(child, SIGCONT) == 0 && wait_for(child) == 0;
}

int main(void)
{
    const char *names[ROUTES] = {"kill of a thread", "tkill", "sigqueue", "a pidfd",
                                 "its own group"};
    for (int route = 0; route < ROUTES; route++)
        check(names[route], stops_and_continues(route));
}
