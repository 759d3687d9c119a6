// 1,000 threads that are all alive at one moment.
#include "check.h"

enum { THREADS = 1000 };
static pthread_barrier_t everyone;

static void *meet(void *number)
{
    pthread_barrier_wait(&everyone);
    return number;
}

int main(void)
{
    pthread_t threads[THREADS];
    pthread_barrier_init(&everyone, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        threads[i] = start(meet, i);
    long sum = 0;
    for (int i = 0; i < THREADS; i++)
        sum += join(threads[i]);
    check("all met", sum == THREADS * (THREADS - 1) / 2);
}
