/* Two threads, whose jobs are both called through one function that does nothing itself. */
#include <pthread.h>

#define KEPT __attribute__((noipa))

static volatile long total;

KEPT static void main_job(void)
{
    for (int i = 0; i < 600000; i++)
        total++;
}

KEPT static void thread_job(void)
{
    for (int i = 0; i < 400000; i++)
        total++;
}

KEPT static void run(void (*job)(void))
{
    job();
}

KEPT static void *worker(void *unused)
{
    run(thread_job);
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    pthread_join(thread, NULL);
    run(main_job);
    return 0;
}
