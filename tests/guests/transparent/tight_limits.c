// The program lowers its own limits, then runs code that it has not run before.
#include "check.h"
#include <sys/resource.h>

static void *format(void *unused)
{
    (void)unused;
    char text[32];
    return (void *)(intptr_t)snprintf(text, sizeof text, "%.3e", strtod("12345.678", NULL));
}

static void check_under(const char *what, int resource, rlim_t limit, bool then_exec)
{
    pid_t child = fork();
    if (child == 0) {
        setrlimit(resource, &(struct rlimit){limit, limit});
        if (then_exec)
            execl("/bin/sh", "sh", "-c", "exit 9", NULL);
        _exit((int)join(start(format, 0)));
    }
    check(what, wait_for(child) == 9);
}

int main(void)
{
    check_under("no descriptors", RLIMIT_NOFILE, 0, false);
    check_under("no file size", RLIMIT_FSIZE, 0, false);
    check_under("exec with one free descriptor", RLIMIT_NOFILE, 4, true);
    check_under("exec with a small stack", RLIMIT_STACK, 256 << 10, true);
    check_under("exec with no file size", RLIMIT_FSIZE, 0, true);
    check_under("exec with 4 GB of address space", RLIMIT_AS, 4ul << 30, true);
}
