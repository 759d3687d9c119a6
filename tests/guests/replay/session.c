// flags: -O0
/* What a debugger asks about besides variables: threads' names, calls, mappings and signals. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int *word;
int counter;

static void checkpoint(void)
{
}

static void *inner(void *unused)
{
    checkpoint();
    return unused;
}

static void *outer(void *unused)
{
    pthread_t thread;
    pthread_setname_np(pthread_self(), "a<b>&\"c");
    pthread_create(&thread, NULL, inner, NULL);
    pthread_join(thread, NULL);
    return unused;
}

static long double half(int number)
{
    return number / 2.0L;
}

static void on_signal(int number)
{
    (void)number;
}

static void copy_maps(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int byte; (byte = getc(maps)) != EOF;)
        putchar(byte);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    (void)argv;
    pthread_t thread;
    word = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *word = 77;
    madvise(word, 4096, MADV_DONTNEED);
    *word = 78;
    munmap(word, 4096);
    for (counter = 1; counter < 5; counter++)
        half(counter);
    copy_maps();
    pthread_create(&thread, NULL, outer, NULL);
    pthread_join(thread, NULL);
    signal(SIGUSR1, on_signal);
    sigqueue(getpid(), SIGUSR1, (union sigval){.sival_int = 42});
    if (argc > 1)
        abort();
    return *(volatile int *)0x1230;
}
