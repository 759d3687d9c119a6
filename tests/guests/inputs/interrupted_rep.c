/* Timer signals that arrive during long string instructions. The handler looks at how far they are.
 */
#include "digest.h"

#include <signal.h>
#include <sys/time.h>
#include <ucontext.h>

static uint8_t area[1 << 20];
static volatile int ticks;

static void on_tick(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    fold((uint64_t)((ucontext_t *)context)->uc_mcontext.gregs[REG_RCX]);
    for (size_t i = 0; i < sizeof area; i += sizeof area / 16)
        fold(area[i]);
    ticks++;
}

int main(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    for (int round = 1; ticks < 10; round++) {
        void *to = area;
        size_t count = sizeof area;
        __asm__ volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(round) : "memory");
    }
    signal(SIGALRM, SIG_IGN);
    return finish();
}
