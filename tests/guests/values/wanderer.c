/* Makes calls that nest, that never return, and that run in a thread and in a child. */
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static jmp_buf home;

static int descend(int depth)
{
    return depth ? 1 + descend(depth - 1) : 0;
}

static int leap(int code)
{
    longjmp(home, code);
}

int result[2]; /* which a local hides */

static void *elsewhere(void *token)
{
    void *result[2] = {NULL, token};
    return result[1];
}

int main(void)
{
    pthread_t thread;
    descend(2);
    if (!setjmp(home))
        leap(7);
    pthread_create(&thread, NULL, elsewhere, (void *)1);
    pthread_join(thread, NULL);
    if (fork() == 0)
        _exit(!elsewhere((void *)2));
    wait(NULL);
    free(malloc(12345));
    return strlen("measured") != 8 || open("/no/such/file", O_RDONLY) >= 0;
}
