/* A reader looks once at two values that a writer changes one after the other. */
#include <pthread.h>
#include <stdatomic.h>

static atomic_int low, high;

static void *write_both(void *unused)
{
    atomic_store_explicit(&low, 1, memory_order_release);
    atomic_store_explicit(&high, 1, memory_order_release);
    return unused;
}

int main(void)
{
    pthread_t writer;
    pthread_create(&writer, NULL, write_both, NULL);
    int seen_low = low, seen_high = high;
    pthread_join(writer, NULL);
    return seen_low && !seen_high;
}
