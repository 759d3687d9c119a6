// Queued signals rain on threads that compute, block, and come and go. None is lost or doubled.
#include "check.h"
#include <stdatomic.h>

enum { WORKERS = 3, SIGNALS = 1500 };
static atomic_int received, sum;
static atomic_bool done;

HANDLER(count)
{
    sum += info->si_value.sival_int;
    received++;
}

static void *nothing(void *argument)
{
    return argument;
}

static void *work(void *kind)
{
    while (!done) {
        if ((intptr_t)kind == 0)
            free(strdup("busy"));
        else if ((intptr_t)kind == 1)
            usleep(100);
        else
            join(start(nothing, 0));
    }
    return NULL;
}

int main(void)
{
    pthread_t workers[WORKERS];
    on_signal(SIGRTMIN, count, 0);
    for (int i = 0; i < WORKERS; i++)
        workers[i] = start(work, i);
    mask_signal(SIG_BLOCK, SIGRTMIN);
    for (int i = 0; i < SIGNALS; i++) {
        union sigval value = {.sival_int = i};
        REQUIRE(i % 2 ? !sigqueue(getpid(), SIGRTMIN, value)
                      : !pthread_sigqueue(workers[i % WORKERS], SIGRTMIN, value));
    }
    for (int waits = 0; received < SIGNALS && waits < 20000; waits++)
        usleep(1000);
    done = true;
    for (int i = 0; i < WORKERS; i++)
        join(workers[i]);
    check("each signal arrives once", received == SIGNALS && sum == SIGNALS * (SIGNALS - 1) / 2);
}
