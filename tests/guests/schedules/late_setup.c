/* A thread is started just before what it needs is ready. */
#include <pthread.h>
#include <stdatomic.h>

static atomic_int is_ready;

static void *work(void *result)
{
    *(int *)result = !is_ready;
    return NULL;
}

int main(void)
{
    pthread_t worker;
    int result;
    pthread_create(&worker, NULL, work, &result);
    is_ready = 1;
    pthread_join(worker, NULL);
    return result;
}
