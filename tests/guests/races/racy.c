/* Races, one to a variable. The lines that end in the same `// race` comment make a pair. */
#include "together.h"

#include <semaphore.h>
#include <stdio.h>
#include <string.h>

long hits, stock, lookups, answer, after_print, after_malloc, after_post, after_pipe, forgotten;
long calls, other_calls, after_count;
volatile long sink;
volatile int plain_flag;
char text[100];
struct {
    unsigned low : 4, high : 4;
} bits;

static pthread_mutex_t one_lock = PTHREAD_MUTEX_INITIALIZER, other_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static sem_t posted;
static int one_pipe[2], other_pipe[2];
static volatile size_t text_size = sizeof text;

APART static void *count(void *unused)
{
    for (int i = 0; i < 100; i++)
        ++*(volatile long *)&hits; // race hits
    return unused;
}

APART static void *sell(void *unused)
{
    pthread_mutex_lock(&one_lock);
    stock -= 1; // race stock
    pthread_mutex_unlock(&one_lock);
    return unused;
}

APART static void *restock(void *unused)
{
    pthread_mutex_lock(&other_lock);
    stock += 10; // race stock
    pthread_mutex_unlock(&other_lock);
    return unused;
}

APART static void *look_up(void *unused)
{
    pthread_rwlock_rdlock(&table_lock);
    lookups++; // race lookups
    pthread_rwlock_unlock(&table_lock);
    return unused;
}

struct transfer {
    long sent, state, received;
};

APART static void *receive(void *argument)
{
    struct transfer *transfer = argument;
    transfer->state = 2; // race field
    return NULL;
}

APART static void *transmit(void *argument)
{
    struct transfer *transfer = argument;
    transfer->state = 1; // race field
    return NULL;
}

APART static void *greet(void *number)
{
    return (void *)(intptr_t) * (int *)number; // race local
}

APART static void pass_a_local(void)
{
    int number = 1;
    pthread_t greeter = start(greet, &number);
    number = 2; // race local
    pthread_join(greeter, NULL);
}

APART static void *compute(void *unused)
{
    answer = 42; // race answer
    return unused;
}

APART static void *forget(void *unused)
{
    forgotten++; // race forgotten
    return unused;
}

APART static void *idle(void *unused)
{
    return unused;
}

/* Neither the end of a thread nor the reuse of its stack orders it before the next. */
APART static void leave_out_joins(void)
{
    pthread_detach(start(compute, NULL));
    pthread_detach(start(forget, NULL));
    linger();
    pthread_join(start(forget, NULL), NULL);
    pthread_join(start(idle, NULL), NULL);
    sink = answer; // race answer
}

APART static void *print(void *unused)
{
    printf("before %p\n", unused);
    after_print++; // race after_print
    printf("after %p\n", unused);
    return unused;
}

/* The blocks are too large for a thread's own cache, and are of the main thread's arena. */
APART static void *release(void *block)
{
    free(((void **)block)[gettid() == getpid()]);
    after_malloc++; // race after_malloc
    free(((void **)block)[2 + (gettid() == getpid())]);
    return NULL;
}

APART static void *post(void *unused)
{
    sem_post(&posted);
    after_post++; // race after_post
    sem_post(&posted);
    return unused;
}

APART static void *count_calls(void *unused)
{
    __sync_fetch_and_add(&calls, 1); // race calls
    after_count++;                   // race after_count
    __sync_fetch_and_add(&other_calls, 1);
    return unused;
}

APART static void *reset_calls(void *unused)
{
    linger();
    calls = 0; // race calls
    __sync_fetch_and_add(&other_calls, 1);
    after_count++; // race after_count
    return unused;
}

APART static void *tell(void *unused)
{
    after_pipe = 1; // race after_pipe
    must(write(one_pipe[1], "!", 1) == 1);
    return unused;
}

APART static void *listen_elsewhere(void *unused)
{
    char token;
    linger();
    must(write(other_pipe[1], "!", 1) == 1 && read(other_pipe[0], &token, 1) == 1);
    sink = after_pipe; // race after_pipe
    return unused;
}

APART static void *raise_flag(void *unused)
{
    plain_flag = 1; // race plain_flag
    return unused;
}

APART static void *await_flag(void *unused)
{
    while (!plain_flag) // race plain_flag
        linger();
    return unused;
}

APART static void *fill(void *unused)
{
    memset(text, 'x', text_size - 1); // race text
    return unused;
}

APART static void *measure(void *unused)
{
    sink = (long)strlen(text); // race text
    return unused;
}

APART static void *set_low(void *unused)
{
    bits.low = 1; // race bits
    return unused;
}

APART static void *set_high(void *unused)
{
    bits.high = 2; // race bits
    return unused;
}

APART static void *peek(void *block)
{
    return *(void **)block; // race free
}

APART static void *discard(void *block)
{
    linger();
    free(block); // race free
    return NULL;
}

APART static void *read_into(void *buffer)
{
    must(read(one_pipe[0], buffer, 1) == 1); // race kernel
    return NULL;
}

APART static void *clear(void *buffer)
{
    *(char *)buffer = 0; // race kernel
    return NULL;
}

int main(void)
{
    static char buffer[8];
    void *blocks[] = {malloc(5000), malloc(5000), malloc(5000), malloc(5000)};
    struct transfer *transfer = calloc(1, sizeof *transfer); // allocated
    must(sem_init(&posted, 0, 0) == 0 && pipe(one_pipe) == 0 && pipe(other_pipe) == 0);
    pair(count, count, NULL);
    pair(sell, restock, NULL);
    pair(look_up, look_up, NULL);
    pair(receive, transmit, transfer);
    pass_a_local();
    pair(print, print, NULL);
    pair(release, release, blocks);
    pair(post, post, NULL);
    pair(count_calls, reset_calls, NULL);
    pair(tell, listen_elsewhere, NULL);
    pair(raise_flag, await_flag, NULL);
    pair(fill, measure, NULL);
    pair(set_low, set_high, NULL);
    pair(peek, discard, transfer);
    pair(read_into, clear, buffer);
    leave_out_joins();
    return 0;
}
