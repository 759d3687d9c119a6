/* together.h: what the guests of `races` and `sharing` have in common. */
#pragma once

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

/* Keeps a function's accesses apart from its callers', whatever the compiler. */
#define APART __attribute__((noinline))

typedef void *routine(void *);

static inline pthread_t start(routine *run, void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, argument) != 0)
        abort();
    return thread;
}

/* The first runs in a new thread, and the second in this one. */
static inline void pair(routine *first, routine *second, void *argument)
{
    pthread_t other = start(first, argument);
    second(argument);
    pthread_join(other, NULL);
}

/* Each new thread gets its number. */
static inline void crowd(routine *run, intptr_t count)
{
    pthread_t threads[8];
    for (intptr_t i = 0; i < count; i++)
        threads[i] = start(run, (void *)i);
    for (intptr_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

/* Lets the other threads run, and orders nothing. */
static inline void linger(void)
{
    usleep(20000);
}

static inline void must(long succeeded)
{
    if (!succeeded)
        abort();
}
