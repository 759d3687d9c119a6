// Counts the queued signals that it gets until SIGRTMAX, which is delivered after them.
#include "check.h"

int main(void)
{
    sigset_t set;
    int count = 0;
    sigfillset(&set);
    sigprocmask(SIG_BLOCK, &set, NULL);
    printf("%d\n", getpid());
    fflush(stdout);
    for (int number; (number = sigwaitinfo(&set, NULL)) != SIGRTMAX;)
        count += number == SIGRTMIN;
    return count;
}
