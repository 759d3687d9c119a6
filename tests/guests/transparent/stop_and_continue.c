// A stopped child goes on where it was, and its parent hears of both changes.
#include "check.h"

static bool stop_then_continue(pid_t child)
{
    int stopped, continued;
    kill(child, SIGSTOP);
    waitpid(child, &stopped, WUNTRACED);
    kill(child, SIGCONT);
    waitpid(child, &continued, WCONTINUED);
    return WIFSTOPPED(stopped) && WSTOPSIG(stopped) == SIGSTOP && WIFCONTINUED(continued);
}

int main(void)
{
    int ends[2];
    char byte = 0;
    REQUIRE(pipe(ends) == 0);
    pid_t child = fork();
    if (child == 0)
        _exit(usleep(100000) == 0 && read(ends[0], &byte, 1) == 1 ? byte : 1);
    bool reported = true;
    for (int i = 0; i < 8; i++) {
        usleep(20000);
        reported &= stop_then_continue(child);
    }
    check("stops are reported", reported);
    check("its calls are not interrupted", write(ends[1], "\7", 1) == 1 && wait_for(child) == 7);

    signal(SIGCHLD, SIG_IGN);
    if (fork() == 0)
        _exit(0);
    check("ignoring SIGCHLD leaves no zombie", wait(NULL) == -1 && errno == ECHILD);
}
