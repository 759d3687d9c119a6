/* Each way to order threads, used rightly. Nothing here races. */
#include "together.h"

#include <linux/futex.h>
#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>

enum { THREADS = 3, ROUNDS = 20 };

long total, rate, message, cells[THREADS], slots[THREADS * ROUNDS];
static _Thread_local volatile long sink;

/* ---- pthreads ---- */

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_barrier_t barrier;
static pthread_spinlock_t spin;
static sem_t done;
static int turn;

static void prepare(void)
{
    message = 7;
}

static void *use_locks(void *unused)
{
    pthread_once(&once, prepare);
    for (int i = 0; i < ROUNDS; i++) {
        pthread_rwlock_rdlock(&rwlock);
        long amount = rate + message;
        sched_yield();
        pthread_rwlock_unlock(&rwlock);
        pthread_mutex_lock(&mutex);
        total += amount;
        sched_yield();
        pthread_mutex_unlock(&mutex);
        pthread_rwlock_wrlock(&rwlock);
        rate++;
        pthread_rwlock_unlock(&rwlock);
        pthread_spin_lock(&spin);
        cells[0]++;
        pthread_spin_unlock(&spin);
    }
    return unused;
}

static void *take_turns(void *number)
{
    for (int i = 0; i < ROUNDS; i++) {
        pthread_mutex_lock(&mutex);
        while (turn != (intptr_t)number)
            pthread_cond_wait(&changed, &mutex);
        pthread_mutex_unlock(&mutex);
        total++;
        pthread_mutex_lock(&mutex);
        turn = (turn + 1) % THREADS;
        pthread_cond_broadcast(&changed);
        pthread_mutex_unlock(&mutex);
    }
    return NULL;
}

static void *meet(void *number)
{
    intptr_t me = (intptr_t)number;
    for (int i = 0; i < 4; i++) {
        cells[me] = i;
        pthread_barrier_wait(&barrier);
        slots[me] += cells[(me + 1) % THREADS];
        pthread_barrier_wait(&barrier);
    }
    if (me)
        sem_post(&done);
    for (int i = 1; !me && i < THREADS; i++)
        sem_wait(&done);
    sink = me ? 0 : slots[1] + slots[2];
    return NULL;
}

/* ---- Locked instructions and futexes ---- */

static atomic_int next, finished, swap_lock, ready;
static volatile int compare_lock;

static void *deal(void *unused)
{
    for (int i = 0; i < ROUNDS; i++)
        slots[atomic_fetch_add(&next, 1)] = i;
    if (atomic_fetch_add(&finished, 1) == THREADS - 1)
        for (int i = 0; i < THREADS * ROUNDS; i++)
            sink += slots[i];
    return unused;
}

static void *use_own_locks(void *unused)
{
    for (int i = 0; i < ROUNDS; i++) {
        while (atomic_exchange_explicit(&swap_lock, 1, memory_order_acquire))
            sched_yield();
        total++;
        atomic_store_explicit(&swap_lock, 0, memory_order_release);
        while (compare_lock || !__sync_bool_compare_and_swap(&compare_lock, 0, 1))
            sched_yield();
        rate++;
        sched_yield();
        __asm__ volatile("" ::: "memory");
        compare_lock = 0;
    }
    return unused;
}

static void *announce(void *unused)
{
    message++;
    atomic_store(&ready, 1);
    syscall(SYS_futex, &ready, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
    return unused;
}

static void *await(void *unused)
{
    while (!atomic_load(&ready))
        syscall(SYS_futex, &ready, FUTEX_WAIT_PRIVATE, 0, NULL, NULL, 0);
    sink = message;
    return unused;
}

/* Only its last use shows what this word is for. */
static volatile int late_word;

static void *store_plainly(void *unused)
{
    message++;
    __asm__ volatile("" ::: "memory");
    late_word = 1;
    return unused;
}

static void *load_plainly(void *unused)
{
    while (!late_word)
        sched_yield();
    __asm__ volatile("" ::: "memory");
    sink = message;
    __sync_fetch_and_add(&late_word, 1);
    return unused;
}

/* ---- Atomics that are plain moves ---- */

struct ring {
    atomic_uint head, tail;
    char items[4];
};

static void *produce(void *argument)
{
    struct ring *ring = argument;
    for (unsigned i = 0; i < ROUNDS; i++) {
        while (i - atomic_load_explicit(&ring->tail, memory_order_acquire) == sizeof ring->items)
            sched_yield();
        ring->items[i % sizeof ring->items] = (char)i;
        atomic_store_explicit(&ring->head, i + 1, memory_order_release);
    }
    return NULL;
}

static void *consume(void *argument)
{
    struct ring *ring = argument;
    for (unsigned i = 0; i < ROUNDS; i++) {
        while (atomic_load_explicit(&ring->head, memory_order_acquire) == i)
            sched_yield();
        sink = (unsigned char)ring->items[i % sizeof ring->items];
        __atomic_store_n((unsigned *)&ring->tail, i + 1, __ATOMIC_RELEASE);
    }
    return NULL;
}

/* The line of this store does not show that it is atomic. The variable's type does. */
#define PUBLISH(flag) atomic_store_explicit(flag, 1, memory_order_release)

static atomic_int global_flag;

static void *publish_both(void *local_flag)
{
    message++;
    PUBLISH(&global_flag);
    linger();
    total++;
    PUBLISH((atomic_int *)local_flag);
    return NULL;
}

static void *await_both(void *local_flag)
{
    while (!global_flag)
        sched_yield();
    sink = message;
    while (!*(atomic_int *)local_flag)
        linger();
    sink = total;
    return NULL;
}

/* ---- The kernel ---- */

static void *send_word(void *ends)
{
    message++;
    must(write(((int *)ends)[1], &(uint64_t){1}, sizeof(uint64_t)) > 0);
    return NULL;
}

static void *receive_word(void *ends)
{
    must(read(((int *)ends)[0], &(uint64_t){0}, sizeof(uint64_t)) > 0);
    message++;
    return NULL;
}

static void *poll_for_word(void *ends)
{
    must(poll(&(struct pollfd){((int *)ends)[0], POLLIN, 0}, 1, -1) == 1);
    message++;
    return NULL;
}

static void *send_signal(void *unused)
{
    message++;
    kill(getpid(), SIGUSR1);
    return unused;
}

static void *receive_signal(void *set)
{
    must(sigwaitinfo(set, NULL) == SIGUSR1);
    message++;
    return NULL;
}

static void use_the_kernel(void)
{
    int ends[2];
    must(pipe(ends) == 0);
    ends[0] = dup(ends[0]);
    pair(send_word, receive_word, ends);
    must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    pair(send_word, receive_word, ends);
    pair(send_word, poll_for_word, ends);
    ends[0] = ends[1] = eventfd(0, 0);
    pair(send_word, receive_word, ends);
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    sigprocmask(SIG_BLOCK, &set, NULL);
    pair(send_signal, receive_signal, &set);
}

/* ---- Memory that is not shared, and the C library's own ---- */

_Alignas(8) volatile char bytes[THREADS];
static FILE *file;

static void *use_own_byte(void *number)
{
    bytes[(intptr_t)number]++;
    return NULL;
}

/* String functions load whole vectors, and so their neighbours' bytes too. */
char names[THREADS][8];
static volatile size_t name_size = 4;

static void *use_own_string(void *number)
{
    char *name = names[(intptr_t)number];
    snprintf(name, sizeof names[0], "t%d", (int)(intptr_t)number);
    sink = (long)strlen(name) + (strcmp(name, "t1") == 0) + !memchr(name, 'x', name_size);
    return NULL;
}

static void *use_fresh_memory(void *unused)
{
    volatile int on_stack[64], *on_heap = malloc(5000);
    for (int i = 0; i < 64; i++)
        on_stack[i] = on_heap[i] = i;
    sink = on_stack[1];
    free((void *)on_heap);
    return unused;
}

static void *use_libc(void *number)
{
    char line[64];
    struct tm parts;
    for (int i = 0; i < 3; i++) {
        time_t now = time(NULL);
        strftime(line, sizeof line, "%c", localtime_r(&now, &parts));
        printf("%p says %s at %.1f", number, strerror(i), (double)rand());
        fputs(line, file);
        sink = fileno(file);
        flockfile(stdout);
        putchar_unlocked('\n');
        funlockfile(stdout);
        sched_yield();
    }
    fflush(stdout);
    return NULL;
}

int main(void)
{
    pthread_barrier_init(&barrier, NULL, THREADS);
    pthread_spin_init(&spin, 0);
    sem_init(&done, 0, 0);
    file = fopen("/dev/null", "w");
    routine *crowds[] = {use_locks,     take_turns,   meet,           deal,
                         use_own_locks, use_own_byte, use_own_string, use_libc};
    for (size_t i = 0; i < sizeof crowds / sizeof *crowds; i++)
        crowd(crowds[i], THREADS);
    pair(announce, await, NULL);
    pair(store_plainly, load_plainly, NULL);
    struct ring *ring = calloc(1, sizeof *ring);
    pair(produce, consume, ring);
    free(ring);
    atomic_int local_flag = 0;
    pair(publish_both, await_both, &local_flag);
    use_the_kernel();
    for (int i = 0; i < 3; i++) {
        pthread_detach(start(use_fresh_memory, NULL));
        linger();
    }
    return 0;
}
