// Two threads race within one block. It ends once they have lost an update, or fails after long.
#include "check.h"

static volatile long shared, own[2];
static volatile bool is_paused, has_paused;

static void add(int thread)
{
    shared = shared + 1;
    own[thread]++;
}

static void *add_for_ever(void *unused)
{
    for (;; add(1))
        while ((has_paused = is_paused))
            usleep(10);
    return unused;
}

int main(void)
{
    start(add_for_ever, 0);
    for (int round = 0; round < 300; round++) {
        for (int i = 0; i < 500000; i++)
            add(0);
        for (is_paused = true; !has_paused;)
            usleep(10);
        if (shared != own[0] + own[1])
            return 0;
        for (is_paused = false; has_paused;)
            usleep(10);
    }
    return 1;
}
