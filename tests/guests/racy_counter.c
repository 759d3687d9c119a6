// Two threads increment without a lock until an update is lost. Exits 1 if none ever is.
#include "check.h"

enum { INCREMENTS = 2000000, ROUNDS = 200 };
static long counter;
static pthread_barrier_t together;

static void *increment(void *unused)
{
    pthread_barrier_wait(&together);
    // One instruction, so only threads that run at the same moment can lose an update.
    for (int i = 0; i < INCREMENTS; i++)
        __asm__ volatile("incq %0" : "+m"(counter));
    return unused;
}

int main(void)
{
    pthread_barrier_init(&together, NULL, 2);
    for (int round = 0; round < ROUNDS; round++) {
        counter = 0;
        pthread_t other = start(increment, 0);
        increment(NULL);
        join(other);
        if (counter < 2L * INCREMENTS)
            return 0;
    }
    return 1;
}
