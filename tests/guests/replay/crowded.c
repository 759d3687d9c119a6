/* Writes one word in many ways, mostly with the value that it has already. Between those it runs
 * for long, and with an argument of 1 it keeps writing the word's neighbours meanwhile. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static struct {
    long before[7], word, after[56];
} crowd __attribute__((aligned(4096)));
static __thread volatile long own[3];
static volatile long elsewhere[512] __attribute__((aligned(4096)));
static volatile long *shared;
long hot;
static int is_busy, ends[2];

static APART void pass_time(void)
{
    for (long i = 0; i < 40000; i++) {
        *(is_busy ? &crowd.before[6] : elsewhere) = i;
        *(is_busy ? &crowd.after[0] : elsewhere) = i;
        *(is_busy ? &own[0] : elsewhere) = i;
    }
}

static APART void plainly(void)
{
    *(volatile long *)&crowd.word = 0;
}

static APART void straddling(void)
{
    __asm__ volatile("movl $0, -3(%0)" : : "r"(&crowd.word) : "memory");
}

static APART void indexed(void)
{
    __asm__ volatile("addb $0, 7(%0,%1,8)" : : "r"(&crowd), "r"(7L) : "memory", "cc");
}

static APART void by_bit_offset(void)
{
    __asm__ volatile("btrq %1, (%0)" : : "r"(&crowd), "r"(7L * 64 + 5) : "memory", "cc");
}

static APART void repeated_backwards(void)
{
    void *to = &crowd.after[3];
    long count = 6;
    __asm__ volatile("std; rep stosq; cld" : "+D"(to), "+c"(count) : "a"(0) : "memory");
}

static APART void masked(void)
{
    static const long mask[4] = {0, 0, -1, 0};
    __asm__ volatile("vmovdqu %1, %%ymm1; vpxor %%xmm0, %%xmm0, %%xmm0\n"
                     "vpmaskmovq %%ymm0, %%ymm1, -16(%0); vpmaskmovq %%ymm0, %%ymm1, (%0)"
                     :
                     : "r"(&crowd.word), "m"(mask)
                     : "memory", "xmm0", "xmm1");
}

static APART void pushing(void)
{
    long *top = crowd.after;
    __asm__ volatile("xchg %0, %%rsp; push $0; xchg %0, %%rsp" : "+r"(top) : : "memory");
}

static APART void by_the_kernel(void)
{
    if (write(ends[1], &(long){0}, sizeof(long)) < 0 || read(ends[0], &crowd.word, 8) < 0)
        exit(1);
}

static APART void only_reading(void)
{
    elsewhere[1] = *(volatile long *)&crowd.word;
    own[1] = 0;
}

static APART void handler(int number)
{
    pass_time();
    crowd.word = number;
}

static APART void *threaded(void *unused)
{
    crowd.word = 1;
    return unused;
}

static APART void in_others(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, threaded, NULL);
    pthread_join(thread, NULL);
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
}

static APART void in_child(void)
{
    shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    *shared = 1;
    pid_t child = fork();
    pass_time();
    if (!child) {
        *shared = crowd.word = 2;
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

/* Its callers are older than anything that an excerpt shows. */
static APART void deep(int depth)
{
    if (depth)
        deep(depth - 1);
    for (int i = 0; !depth && i < 1000000; i++)
        *(volatile long *)&hot = i;
    for (int i = 0; !depth && i < 8; i++)
        pass_time();
}

int main(int argc, char **argv)
{
    void (*const ways[])(void) = {
        plainly,       straddling,   indexed,   by_bit_offset, repeated_backwards, masked, pushing,
        by_the_kernel, only_reading, in_others, in_child};
    is_busy = argc > 1 && atoi(argv[1]);
    if (pipe(ends) != 0)
        return 1;
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        ways[i]();
        pass_time();
    }
    deep(3);
    return 0;
}
