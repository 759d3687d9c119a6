// The first thread exits with 3, and then the last with 7.
#include "check.h"
#include <sys/syscall.h>

static void *exit_last(void *first)
{
    pthread_join((pthread_t)first, NULL);
    return (void *)syscall(SYS_exit, 7);
}

int main(void)
{
    start(exit_last, (intptr_t)pthread_self());
    syscall(SYS_exit, 3);
}
