// Forks while other threads run new code, from a handler, and with children killed at any time.
#include "check.h"
#include <stdatomic.h>

static atomic_bool done;
static volatile pid_t forked_in_handler = -1;

static void *compile_for_ever(void *unused)
{
    uint8_t *code = map_pages(1, PROT_NONE);
    for (int i = 0; !done; i++) {
        mprotect(code, PAGE, PROT_READ | PROT_WRITE);
        emit_return(code, i);
        mprotect(code, PAGE, PROT_READ | PROT_EXEC);
        REQUIRE(run_code(code) == i);
    }
    return unused;
}

static void *identity(void *argument)
{
    return argument;
}

HANDLER(fork_here)
{
    forked_in_handler = _Fork();
}

int main(void)
{
    pthread_t busy[] = {start(compile_for_ever, 0), start(compile_for_ever, 0)};
    bool right = true;
    for (int i = 0; i < 30; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit((int)join(start(identity, i)));
        right &= wait_for(child) == i;
    }
    check("children of a busy parent start threads", right);
    done = true;
    join(busy[0]);
    join(busy[1]);

    done = false;
    for (int i = 0; i < 30; i++) {
        pid_t child = fork();
        if (child == 0)
            compile_for_ever(NULL);
        usleep(i * 100);
        kill(child, SIGKILL);
        right &= wait_for(child) == -SIGKILL;
    }
    check("children die at any moment", right);

    on_signal(SIGUSR1, fork_here, 0);
    raise(SIGUSR1);
    if (forked_in_handler == 0)
        _exit(is_blocked(SIGUSR1) ? 1 : 5);
    check("a child returns from its parent's handler", wait_for(forked_in_handler) == 5);
}
