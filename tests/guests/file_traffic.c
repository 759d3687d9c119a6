/* file_traffic.c: a known amount of I/O from a process, its thread and its child.
 *
 * The process writes 3000 bytes to `data`, the thread reads 1000 of them, and the child writes
 * 70 more through a copy of the descriptor. Then one chdir fails. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static char bytes[1000];
static int file;

static void expect(int condition)
{
    if (!condition)
        _exit(1);
}

static void *read_back(void *unused)
{
    prctl(PR_SET_NAME, "reader");
    expect(pread(file, bytes, sizeof bytes, 0) == sizeof bytes);
    return unused;
}

int main(void)
{
    file = open("data", O_RDWR | O_CREAT, 0600);
    for (int i = 0; i < 3; i++)
        expect(write(file, bytes, sizeof bytes) == sizeof bytes);
    pthread_t thread;
    expect(pthread_create(&thread, NULL, read_back, NULL) == 0 && pthread_join(thread, NULL) == 0);
    if (fork() == 0)
        _exit(dup2(file, 9) != 9 || write(9, bytes, 70) != 70);
    close(file);
    int status;
    expect(wait(&status) > 0 && status == 0);
    return chdir("missing") == 0;
}
