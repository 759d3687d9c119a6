/* Processes that share memory. With an argument they also use a lock there, and nothing races. */
#include "together.h"

#include <sys/mman.h>
#include <sys/wait.h>

struct shared {
    long before_fork, through_pipe, before_exit, counter;
    pthread_mutex_t mutex;
};

long private_copy;

APART static void count(struct shared *shared, int with_lock)
{
    private_copy++;
    if (with_lock)
        pthread_mutex_lock(&shared->mutex);
    shared->counter++; // race counter
    if (with_lock)
        pthread_mutex_unlock(&shared->mutex);
}

int main(int argc, __attribute__((unused)) char **argv)
{
    struct shared *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&shared->mutex, &attributes);
    int ends[2];
    char token;
    must(pipe(ends) == 0);
    shared->before_fork = 1;
    if (fork() == 0) {
        shared->through_pipe = shared->before_fork;
        must(write(ends[1], "!", 1) == 1);
        count(shared, argc > 1);
        shared->before_exit = 1;
        _exit(0);
    }
    must(read(ends[0], &token, 1) == 1);
    shared->through_pipe++;
    count(shared, argc > 1);
    wait(NULL);
    return shared->before_exit != 1;
}
