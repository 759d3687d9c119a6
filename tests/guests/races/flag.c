/* Built without debug information: an atomic flag, and with an argument a plain counter. */
#include "together.h"

#include <stdatomic.h>

static atomic_int ready;
static volatile long message, hits;

static void *announce(void *unused)
{
    message = 1;
    atomic_store_explicit(&ready, 1, memory_order_release);
    return unused;
}

static void *await(void *unused)
{
    while (!atomic_load_explicit(&ready, memory_order_acquire))
        linger();
    message++;
    return unused;
}

static void *count(void *unused)
{
    for (int i = 0; i < 10; i++)
        hits++;
    return unused;
}

int main(int argc, __attribute__((unused)) char **argv)
{
    pair(argc > 1 ? count : announce, argc > 1 ? count : await, NULL);
    return 0;
}
