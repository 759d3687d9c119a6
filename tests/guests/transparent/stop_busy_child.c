// A parent stops a child that is running new code, runs new code itself, and lets it go on.
#include "check.h"
#include <sys/mman.h>
#include <sys/wait.h>

static void run_fresh_code(void)
{
    unsigned char *code =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(code, 0xc3, PAGE);
    for (int i = 0; i < 50; i++)
        ((void (*)(void))(code + i))();
    munmap(code, PAGE);
}

int main(void)
{
    pid_t child = fork();
    if (child == 0)
        for (;;)
            run_fresh_code();
    int stops = 0, status;
    for (int round = 0; round < 200; round++) {
        kill(child, SIGSTOP);
        stops += waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status);
        run_fresh_code();
        kill(child, SIGCONT);
        run_fresh_code();
    }
    kill(child, SIGTERM);
    waitpid(child, &status, 0);
    check("the child stops every time", stops == 200);
}
