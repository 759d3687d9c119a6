/* A parent takes for granted that it is ahead of its child, which first sleeps a little. */
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void)
{
    volatile int *is_ready =
        mmap(NULL, sizeof *is_ready, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (fork() == 0) {
        usleep(5000);
        _exit(!*is_ready);
    }
    *is_ready = 1;
    int status;
    wait(&status);
    return status != 0;
}
