// flags: -fexceptions -fnon-call-exceptions
// The unwinder walks from a handler through the signal frame into the interrupted functions.
#include "check.h"
#include <execinfo.h>

static const void *volatile return_address;
static volatile bool found, cleaned;

HANDLER(walk_then_exit)
{
    void *frames[16];
    for (int i = backtrace(frames, 16); i--;)
        found |= frames[i] == return_address;
    pthread_exit((void *)3);
}

OPAQUE static int load(const int *pointer)
{
    return_address = __builtin_return_address(0);
    return *pointer;
}

static void clean(const int *unused)
{
    (void)unused;
    cleaned = true;
}

static void *crash(void *pointer)
{
    __attribute__((cleanup(clean))) int guard = 1;
    return (void *)(intptr_t)(load(pointer) + guard);
}

int main(void)
{
    on_signal(SIGSEGV, walk_then_exit, 0);
    check("the thread ends from its handler", join(start(crash, 8)) == 3);
    check("backtrace passes the signal frame", found);
    check("cleanups run", cleaned);
}
