/* Calls that write and then fail, and one that writes a length with no buffer to fill. */
#include "digest.h"

#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/time.h>

static void on_alarm(int number)
{
    (void)number;
}

int main(void)
{
    uint8_t noise[200],
        *pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
    REQUIRE(getrandom(noise, sizeof noise, 0) == sizeof noise);
    REQUIRE(write(ends[1], noise, sizeof noise) == sizeof noise);
    mprotect(pages + PAGE, PAGE, PROT_READ);
    REQUIRE(read(ends[0], pages + PAGE - 100, sizeof noise) < 0);
    fold_bytes(pages + PAGE - 100, 100);

    socklen_t length = 0;
    REQUIRE(getsockname(ends[0], NULL, &length) == 0 && length > 0);
    fold(length);
    length = 0;
    REQUIRE(getpeername(ends[0], NULL, &length) == 0 && length > 0);
    fold(length);

    struct timespec left = {100, 0};
    struct pollfd waited = {ends[0], POLLIN, -1};
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL);
    REQUIRE(nanosleep(&left, &left) < 0 && poll(&waited, 1, -1) < 0);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    fold_bytes(&left, sizeof left);
    fold((uint64_t)waited.revents);
    return finish();
}
