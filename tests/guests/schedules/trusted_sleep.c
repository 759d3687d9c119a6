/* A sleep stands in for a join. */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_int is_done;

static void *work(void *unused)
{
    is_done = 1;
    return unused;
}

int main(void)
{
    pthread_t worker;
    pthread_create(&worker, NULL, work, NULL);
    usleep(30000);
    return !is_done;
}
