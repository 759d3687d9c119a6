/* Cache lines that threads fight over, the worst first, and others that only look like it. */
#include "together.h"

#include <stdatomic.h>

#define LINE _Alignas(64)

enum { ROUNDS = 1000 };

LINE volatile struct {
    long produced, consumed, rest[6];
} stats;
LINE struct {
    atomic_long value;
    long rest[7];
} tickets;
LINE volatile struct {
    long value, rest[7];
} padded[2], constant, in_turn, in_phases;

LINE struct {
    pthread_mutex_t mutex;
    long value, rest[2];
} guarded = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static pthread_barrier_t barrier;

APART static void add(volatile long *counter, int times)
{
    for (int i = 0; i < times; i++)
        ++*counter; // add
}

APART static void *produce(void *in_heap)
{
    for (int i = 0; i < 8 * ROUNDS; i++)
        stats.produced++; // produce
    add(in_heap, ROUNDS);
    return NULL;
}

APART static void *consume(void *in_heap)
{
    for (int i = 0; i < 8 * ROUNDS; i++)
        stats.consumed++; // consume
    add((long *)in_heap + 1, ROUNDS);
    return NULL;
}

static void *draw(void *unused)
{
    for (int i = 0; i < 5 * ROUNDS; i++)
        atomic_fetch_add(&tickets.value, 1);
    for (int i = 0; i < ROUNDS / 20; i++) {
        pthread_mutex_lock(&guarded.mutex);
        guarded.value++;
        pthread_mutex_unlock(&guarded.mutex);
    }
    return unused;
}

static void *keep_apart(void *number)
{
    intptr_t me = (intptr_t)number;
    add(&padded[me].value, 20 * ROUNDS);
    for (int i = 0; i < 20 * ROUNDS; i++)
        (void)constant.value;
    for (int phase = 0; phase < 2; phase++) {
        if (phase == me)
            add(&in_phases.value, 20 * ROUNDS);
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

static void *follow(void *unused)
{
    add(&in_turn.value, 20 * ROUNDS);
    return unused;
}

/* A thread that starts after another has ended gets the same block. */
static void *use_own_block(void *unused)
{
    long *block = calloc(1, sizeof *block);
    add(block, 20 * ROUNDS);
    free(block);
    return unused;
}

int main(void)
{
    long *in_heap = aligned_alloc(64, 64); // allocated
    in_heap[0] = in_heap[1] = 0;
    pair(produce, consume, in_heap);
    free(in_heap);
    crowd(draw, 2);
    pthread_barrier_init(&barrier, NULL, 2);
    crowd(keep_apart, 2);
    crowd(follow, 1);
    follow(NULL);
    crowd(use_own_block, 2);
    return 0;
}
