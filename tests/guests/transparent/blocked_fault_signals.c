// SIGSEGV and its kin can be blocked, ignored, sent and waited for like any other signal.
#include "check.h"

static volatile int handled;

HANDLER(count)
{
    handled++;
}

static int status_after_fault(void)
{
    pid_t child = fork();
    if (child == 0) {
        __asm__ volatile("ud2");
        _exit(0);
    }
    return wait_for(child);
}

int main(void)
{
    sigset_t pending;
    on_signal(SIGSEGV, count, 0);
    mask_signal(SIG_BLOCK, SIGSEGV);
    raise(SIGSEGV);
    sigpending(&pending);
    check("a blocked SIGSEGV is pending", !handled && sigismember(&pending, SIGSEGV));
    mask_signal(SIG_UNBLOCK, SIGSEGV);
    check("it arrives once unblocked", handled == 1);

    mask_signal(SIG_BLOCK, SIGSEGV);
    raise(SIGSEGV);
    check("sigtimedwait takes it",
          sigtimedwait(&pending, NULL, &(struct timespec){1, 0}) == SIGSEGV);

    signal(SIGILL, SIG_IGN);
    raise(SIGILL);
    check("a real fault kills though ignored", status_after_fault() == -SIGILL);
    on_signal(SIGILL, count, 0);
    mask_signal(SIG_BLOCK, SIGILL);
    check("a real fault kills though blocked", status_after_fault() == -SIGILL);
}
