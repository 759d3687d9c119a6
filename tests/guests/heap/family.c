/* Calls each function of the malloc family in ways that make stacks hard to find. Prints a line for
 * each block: its name, address and size. A comment with that name marks where it is allocated. */
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef MIMALLOC
#include <mimalloc.h>
#elif defined JEMALLOC
#include <jemalloc/jemalloc.h>
#endif

#define APART __attribute__((noinline, noipa))

static void *volatile latest;

APART static void *note(const char *name, void *block, size_t size)
{
    char line[80];
    if (write(1, line, (size_t)snprintf(line, sizeof line, "%s %p %zu\n", name, block, size)) < 0)
        abort();
    return latest = block;
}

APART static void *wrapper(size_t size)
{
    return malloc(size); // tail_called
}

__attribute__((always_inline)) static inline void *inlined(size_t size)
{
    return malloc(size); // inlined
}

static void handle(int number)
{
    note("in_handler", malloc(100 + (size_t)number), 100 + (size_t)number); // in_handler
}

static void *work(void *block)
{
    free(block);                                  // frees handed_over
    return note("in_thread", malloc(1201), 1201); // in_thread
}

APART static void recurse(int depth)
{
    if (depth)
        recurse(depth - 1);
    else
        note("deep", malloc(1301), 1301); // deep
    __asm__ volatile("");
}

static void fork_child(void *inherited)
{
    pid_t child = fork();
    if (!child) {
        free(inherited);
        note("in_child", malloc(1401), 1401); // in_child
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

int main(void)
{
    void *aligned = NULL;
    note("plain", malloc(1001), 1001);              // plain
    note("zeroed", calloc(3, 334), 1002);           // zeroed
    note("aligned", aligned_alloc(64, 1024), 1024); // aligned
    note("memalign", memalign(256, 1003), 1003);    // memalign
    if (posix_memalign(&aligned, 128, 1004) == 0)   // posix
        note("posix", aligned, 1004);
    void *old = note("outgrown", malloc(1005), 1005); // outgrown
    note("grown", realloc(old, 300000), 300000);      // grown, frees outgrown
    note("array", reallocarray(NULL, 2, 503), 1006);  // array
    note("tail_called", wrapper(1007), 1007);
    note("inlined", inlined(1008), 1008);
    free(note("large", malloc(5000000), 5000000)); // large, frees large
#ifdef MIMALLOC
    note("own_string", mi_strdup("12345"), 6);                     // own_string
    note("own_heap", mi_heap_calloc(mi_heap_new(), 2, 505), 1010); // own_heap
#elif defined JEMALLOC
    sdallocx(note("own", mallocx(500000, 0), 500000), 500000, 0); // own, frees own
#endif
    volatile size_t too_much = (size_t)1 << 62;
    if (malloc(too_much) || realloc(aligned, too_much))
        abort();

    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle}, NULL);
    raise(SIGUSR1);
    recurse(50);
    pthread_t thread;
    pthread_create(&thread, NULL, work, note("handed_over", malloc(7000), 7000)); // handed_over
    pthread_join(thread, NULL);
    fork_child(note("inherited", malloc(9000), 9000)); // inherited
    return 0;
}
