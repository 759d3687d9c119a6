/* Two threads each add to a counter once, by a load and a locked store, between two long loops. */
#include <pthread.h>
#include <stdatomic.h>

static atomic_int counter;
static volatile long setting;

static void work(void)
{
    for (int i = 0; i < 50000; i++)
        (void)setting;
}

static void *count_once(void *unused)
{
    work();
    atomic_store(&counter, atomic_load(&counter) + 1);
    work();
    return unused;
}

int main(void)
{
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, count_once, NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    return counter != 2;
}
