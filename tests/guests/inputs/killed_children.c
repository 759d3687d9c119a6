/* Children that SIGKILL ends wherever they are: in a loop, in calls, and among threads. */
#include "digest.h"

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

static void *work(void *makes_calls)
{
    for (volatile uint64_t count = 0;; count++)
        if (makes_calls)
            fold((uint64_t)getppid());
    return NULL;
}

int main(void)
{
    int ready[2];
    char byte;
    REQUIRE(pipe(ready) == 0);
    for (uintptr_t scene = 0; scene < 4; scene++) {
        pid_t child = fork();
        if (child == 0) {
            pthread_t other;
            if (scene & 2)
                pthread_create(&other, NULL, work, (void *)(scene & 1));
            REQUIRE(write(ready[1], "", 1) == 1);
            work((void *)(scene & 1));
        }
        REQUIRE(read(ready[0], &byte, 1) == 1);
        usleep(3000);
        kill(child, SIGKILL);
        fold((uint64_t)wait(NULL));
    }
    return finish();
}
