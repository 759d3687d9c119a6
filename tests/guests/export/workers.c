// flags: -O0
/* Three threads that share their code: each calls work() once, which calls step() 1000 times. */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_int total;

static void step(void)
{
    total++;
}

static void *work(void *unused)
{
    for (int i = 0; i < 1000; i++)
        step();
    return unused;
}

int main(void)
{
    char bytes[5];
    int file = open("/dev/zero", O_RDONLY);
    if (read(file, bytes, sizeof bytes) != sizeof bytes)
        return 1;
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    work(NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    return total != 3000;
}
