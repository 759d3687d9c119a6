// flags: -O0
/* A little of all that a debugger shows: calls, a library, threads, a signal and a child. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int library_scale(int value);

__thread int own = 7;
long total;
int untouched = 1234;
int signals;
static pthread_barrier_t both_running;

static int add(int amount, double weight)
{
    int scaled = library_scale(amount);
    total += scaled; /* sum */
    return scaled + (int)weight;
}

static void checkpoint(void)
{
}

static void *worker(void *unused)
{
    own = 99;
    pthread_barrier_wait(&both_running);
    checkpoint();
    return unused;
}

static void on_signal(int number)
{
    signals += number;
}

static void in_child(void)
{
    total += 1000;
    checkpoint();
    _exit(0);
}

int main(void)
{
    int result = 0;
    for (int round = 1; round <= 4; round++)
        result += add(round, 2.5); /* call */
    pthread_t thread;
    own = 8;
    pthread_barrier_init(&both_running, NULL, 2);
    pthread_create(&thread, NULL, worker, NULL);
    pthread_barrier_wait(&both_running);
    pthread_join(thread, NULL);
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    if (fork() == 0)
        in_child();
    total = -1;
    wait(NULL);
    return result == 38 ? EXIT_SUCCESS : EXIT_FAILURE;
}
