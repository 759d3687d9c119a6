// Calls that wait for signals, or change the mask while they wait.
#include "check.h"
#include <poll.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>

static volatile int handled;
static volatile bool frame_has_old_mask;

HANDLER(count)
{
    handled++;
    frame_has_old_mask = sigismember(&((ucontext_t *)context)->uc_sigmask, SIGUSR1);
}

static void check_interrupted(const char *what, int result)
{
    check(what, result == -1 && errno == EINTR && handled == 1 && frame_has_old_mask &&
                    is_blocked(SIGUSR1));
    handled = 0;
    raise(SIGUSR1);
}

int main(void)
{
    sigset_t none, one;
    struct epoll_event event;
    sigemptyset(&none);
    on_signal(SIGUSR1, count, SA_RESTART);
    mask_signal(SIG_BLOCK, SIGUSR1);
    raise(SIGUSR1);
    check_interrupted("ppoll", ppoll(NULL, 0, NULL, &none));
    check_interrupted("pselect", pselect(0, NULL, NULL, NULL, NULL, &none));
    check_interrupted("epoll_pwait", epoll_pwait(epoll_create1(0), &event, 1, -1, &none));

    struct signalfd_siginfo info;
    sigemptyset(&one);
    sigaddset(&one, SIGUSR1);
    check("signalfd", read(signalfd(-1, &one, 0), &info, sizeof info) > 0 &&
                          info.ssi_signo == SIGUSR1 && !handled);

    struct timespec nap = {20, 0}, left = {0, 0};
    on_signal(SIGALRM, count, SA_RESTART);
    alarm_every(20000);
    int result = nanosleep(&nap, &left);
    alarm_every(0);
    check("nanosleep tells the time left", result == -1 && errno == EINTR && left.tv_sec > 0);
}
