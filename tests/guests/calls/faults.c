/* A race, a use after free and then a crash, for the top of a report. */
#include <pthread.h>
#include <stdlib.h>

#define KEPT __attribute__((noipa))

static volatile int counter;
static int *volatile target;

KEPT static void *bump(void *unused)
{
    counter++;
    return unused;
}

KEPT static void forget_target(void)
{
    target = NULL;
}

int main(void)
{
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, bump, NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    target = calloc(16, sizeof(int));
    free(target);
    counter = target[8]; // NOLINT(clang-analyzer-unix.Malloc): on purpose
    forget_target();
    return *target;
}
