/* Three phases with different code and miss rates, which come round four times. With an argument,
 * a thread and a child run the last two. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORDS = 1 << 17 };

static volatile long table[WORDS];

__attribute__((noinline)) static void stay(void)
{
    for (int i = 0; i < 300000; i++)
        table[i % 64]++;
}

__attribute__((noinline)) static void *sweep(void *unused)
{
    for (int i = 0; i < WORDS; i++)
        table[i] = i;
    return unused;
}

__attribute__((noinline)) static void scatter(void)
{
    for (unsigned i = 0, random = 1; i < 50000; i++, random = random * 1664525 + 1013904223)
        table[random >> 15]++;
}

int main(int argc, char **argv)
{
    for (int round = 0; round < 4; round++) {
        stay();
        if (argc == 1) {
            sweep(argv);
            scatter();
            continue;
        }
        pthread_t thread;
        pthread_create(&thread, NULL, sweep, NULL);
        pthread_join(thread, NULL);
        if (fork() == 0) {
            scatter();
            _exit(0);
        }
        wait(NULL);
    }
}
