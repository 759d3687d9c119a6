/* Each thread adds its share once, after long work with no system call and no locked instruction.
 */
#include <pthread.h>
#include <stdatomic.h>

enum { THREADS = 3, WORK = 300000 };

static atomic_long total;

static void *work(void *unused)
{
    volatile long share = 0;
    while (share < WORK)
        share++;
    long before = atomic_load_explicit(&total, memory_order_relaxed);
    atomic_store_explicit(&total, before + share, memory_order_relaxed);
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return total != THREADS * WORK;
}
