// Handlers nest, queue and reset as their flags say.
#include "check.h"

static char order[32];
static volatile int length, depth;

HANDLER(nest)
{
    order[length++] = '(';
    if (++depth < 3)
        raise(number);
    order[length++] = ')';
}

HANDLER(note_value)
{
    order[length++] = (char)info->si_value.sival_int;
}

static bool saw(const char *expected)
{
    bool same = !strcmp(order, expected);
    memset(order, 0, sizeof order);
    length = depth = 0;
    return same;
}

static void queue(int number, char value)
{
    REQUIRE(sigqueue(getpid(), number, (union sigval){.sival_int = value}) == 0);
}

int main(void)
{
    on_signal(SIGUSR1, nest, 0);
    raise(SIGUSR1);
    check("a signal waits for its own handler", saw("()()()"));
    on_signal(SIGUSR1, nest, SA_NODEFER);
    raise(SIGUSR1);
    check("SA_NODEFER nests", saw("((()))"));

    struct sigaction action;
    on_signal(SIGUSR2, note_value, SA_RESETHAND);
    queue(SIGUSR2, 'x');
    sigaction(SIGUSR2, NULL, &action);
    check("SA_RESETHAND", saw("x") && action.sa_handler == SIG_DFL);

    sigset_t all, before;
    sigfillset(&all);
    on_signal(SIGUSR1, note_value, 0);
    on_signal(SIGRTMIN, note_value, 0);
    on_signal(SIGRTMAX, note_value, 0);
    sigprocmask(SIG_BLOCK, &all, &before);
    queue(SIGRTMAX, 'd');
    queue(SIGRTMIN, 'b');
    queue(SIGRTMIN, 'c');
    queue(SIGUSR1, 'a');
    queue(SIGUSR1, '!');
    sigprocmask(SIG_SETMASK, &before, NULL);
    check("frames stack up, real-time signals queue, others merge", saw("dbca"));

    mask_signal(SIG_BLOCK, SIGUSR1);
    queue(SIGUSR1, '!');
    signal(SIGUSR1, SIG_IGN);
    on_signal(SIGUSR1, note_value, 0);
    mask_signal(SIG_UNBLOCK, SIGUSR1);
    check("ignoring discards a pending signal", saw(""));

    int handled = 0;
    for (int number = 1; number <= SIGRTMAX; number++) {
        if (number == SIGKILL || number == SIGSTOP || (number > SIGSYS && number < SIGRTMIN))
            continue;
        on_signal(number, note_value, 0);
        queue(number, 'n');
        handled += saw("n");
    }
    check("every signal can be handled", handled == 60);
}
