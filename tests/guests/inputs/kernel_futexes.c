/* Futex words that the kernel writes: a dead owner's, priority inheritance, and FUTEX_WAKE_OP. */
#include "digest.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>

static pthread_mutex_t robust, inheriting;
static volatile uint64_t turns;

static void *die_holding(void *unused)
{
    pthread_mutex_lock(&robust);
    return unused;
}

static void *contend(void *unused)
{
    for (int i = 0; i < 20; i++) {
        pthread_mutex_lock(&inheriting);
        usleep(100);
        turns = mix(turns, inheriting.__data.__lock);
        pthread_mutex_unlock(&inheriting);
    }
    return unused;
}

int main(void)
{
    pthread_mutexattr_t kind;
    pthread_t other;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&robust, &kind);
    pthread_create(&other, NULL, die_holding, NULL);
    uint64_t polls = 0;
    while (!(*(volatile int *)&robust.__data.__lock & FUTEX_OWNER_DIED))
        polls++;
    fold(polls);
    REQUIRE(pthread_mutex_lock(&robust) == EOWNERDEAD);
    pthread_join(other, NULL);

    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setprotocol(&kind, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&inheriting, &kind);
    pthread_create(&other, NULL, contend, NULL);
    contend(NULL);

    static uint32_t woken, added;
    added = (uint32_t)nanoseconds();
    syscall(SYS_futex, &woken, FUTEX_WAKE_OP_PRIVATE, 1, 1, &added,
            FUTEX_OP(FUTEX_OP_ADD, 7, FUTEX_OP_CMP_EQ, 0));
    fold(added);
    pthread_join(other, NULL);
    fold(turns);
    return finish();
}
