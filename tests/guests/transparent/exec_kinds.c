// Every way to exec, and what survives it.
#include "check.h"
#include <fcntl.h>
#include <sys/sendfile.h>

static char *const no_environment[] = {NULL};
static const char *self;

HANDLER(never)
{
    _exit(98);
}

static void *exec_self(void *role)
{
    execve(self, (char *[]){"renamed", role, NULL}, no_environment);
    _exit(97);
}

static void *spin(void *unused)
{
    for (;;)
        __asm__ volatile("pause");
    return unused;
}

static void from_second_thread(void)
{
    start(spin, 0);
    join(start(exec_self, (intptr_t) "plain"));
}

static void through_proc(void)
{
    self = "/proc/self/exe";
    exec_self("plain");
}

static void from_memory_file(void)
{
    int file = memfd_create("copy", MFD_CLOEXEC);
    sendfile(file, open(self, O_RDONLY), NULL, 1 << 30);
    fexecve(file, (char *[]){"renamed", "plain", NULL}, no_environment);
}

static void relative_to_directory(void)
{
    char *folder = strdup(self), *name = strrchr(folder, '/');
    *name++ = 0;
    execveat(open(folder, O_PATH | O_CLOEXEC), name, (char *[]){"renamed", "plain", NULL},
             no_environment, 0);
    free(folder);
}

static void with_signal_state(void)
{
    signal(SIGUSR1, SIG_IGN);
    signal(SIGBUS, SIG_IGN);
    on_signal(SIGUSR2, never, 0);
    use_altstack();
    mask_signal(SIG_BLOCK, SIGSEGV);
    mask_signal(SIG_BLOCK, SIGTERM);
    raise(SIGTERM);
    exec_self("signals");
}

static bool signal_state_survived(void)
{
    sigset_t pending;
    stack_t stack;
    sigpending(&pending);
    sigaltstack(NULL, &stack);
    return signal(SIGUSR1, SIG_DFL) == SIG_IGN && signal(SIGBUS, SIG_DFL) == SIG_IGN &&
           signal(SIGUSR2, SIG_DFL) == SIG_DFL && is_blocked(SIGSEGV) && !is_blocked(SIGINT) &&
           sigismember(&pending, SIGTERM) && stack.ss_flags == SS_DISABLE;
}

static void check_in_child(const char *what, void (*exec)(void))
{
    pid_t child = fork();
    if (child == 0) {
        exec();
        _exit(96);
    }
    check(what, wait_for(child) == 42);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        bool right = !strcmp(argv[0], "renamed") && !environ[0] && gettid() == getpid();
        return right && (!strcmp(argv[1], "plain") || signal_state_survived()) ? 42 : 1;
    }
    self = argv[0];
    check_in_child("from a second thread", from_second_thread);
    check_in_child("through /proc/self/exe", through_proc);
    check_in_child("from a memory file", from_memory_file);
    check_in_child("relative to a directory", relative_to_directory);
    check_in_child("signal state", with_signal_state);
}
