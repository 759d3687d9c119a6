/* Dies in the way that its argument names. A scene's KIND is that of the crash, then of the source.
 * The line that ends in "// crash" is where it dies. */
#include "scenes.h"

#include <assert.h>
#include <emmintrin.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SCENE(name) APART static void name(void)

static long *volatile pointer;
static volatile long number;

/* ---- null_base: null-pointer constant ---- */
SCENE(null_base)
{
    pointer = NULL; // source
    number = getpid() % 2 + 3;
    noise = pointer[number]; // crash
}

/* ---- null_in_library: null-pointer constant ---- */
SCENE(null_in_library)
{
    pointer = NULL;                        // source
    noise = (long)strlen((char *)pointer); // crash
}

/* ---- failed_allocation: null-pointer constant ---- */
SCENE(failed_allocation)
{
    number = LONG_MAX;
    pointer = malloc((size_t)number); // source
    *pointer = 1;                     // crash
}

/* ---- wild_index: wild-pointer constant ---- */
SCENE(wild_index)
{
    pointer = malloc(8);
    number = 1 << 30;          // source
    pointer[number << 11] = 1; // crash
}

/* ---- no_address: wild-pointer constant ---- */
SCENE(no_address)
{
    number = 8;
    memset((void *)&pointer, 'A', (size_t)number); // source
    noise = *pointer;                              // crash
}

/* ---- unmapped_block: freed-pointer allocation ---- */
SCENE(unmapped_block)
{
    pointer = malloc(1 << 20); // source
    free(pointer);
    pointer[5000] = 1; // crash
}

/* ---- freed_link: freed-pointer freed ---- */
SCENE(freed_link)
{
    long *volatile *node = malloc(32);
    node[1] = (long *)&number;
    ESCAPE(node);
    free((void *)node); // source
    pointer = node[1];  // step
    noise = *pointer;   // crash
}

/* ---- read_only: protection constant ---- */
SCENE(read_only)
{
    pointer = (long *)"a literal"; // source
    *pointer = 1;                  // crash
}

/* ---- misaligned: misaligned constant ---- */
SCENE(misaligned)
{
    static __m128 area[2];
    pointer = (long *)area + 1;                     // source
    *(volatile __m128 *)pointer = _mm_setzero_ps(); // crash
}

/* ---- null_call: null-pointer constant ---- */
SCENE(null_call)
{
    static void (*volatile callback)(void);
    callback = NULL; // source
    callback();      // crash
    noise = 0;
}

/* ---- smashed_return: smashed-stack syscall ---- */
SCENE(smashed_return)
{
    char name[8];
    number = 64;
    noise = read(STDIN_FILENO, name, (size_t)number); // source
} // crash

/* ---- nulled_return: smashed-stack constant ---- */
SCENE(nulled_return)
{
    char name[8];
    number = 64;
    memset(name, 0, (size_t)number); // source
    ESCAPE(name);
} // crash

/* ---- canary: smashed-stack constant ---- */
SCENE(canary)
{
    char name[8];
    pointer = (long *)"a name that is far too long";
    strcpy(name, (char *)pointer); // source
    ESCAPE(name);
}

/* ---- recursion: stack-overflow ---- */
SCENE(recursion)
{
    char room[4000];
    ESCAPE(room);
    recursion();
    ESCAPE(room);
}

/* ---- division: division-by-zero constant ---- */
SCENE(division)
{
    number = 0;                // source
    noise = getpid() / number; // crash
}

/* ---- quotient: division-overflow constant ---- */
SCENE(quotient)
{
    noise = LONG_MIN;
    number = -1;            // source
    noise = noise / number; // crash
}

/* ---- assertion: abort syscall ---- */
SCENE(assertion)
{
    fputs("starting\n", stderr);
    number = getpid();  // source
    assert(number < 0); // crash
}

/* ---- double_free: abort ---- */
SCENE(double_free)
{
    pointer = malloc(8);
    free(pointer);
    free(pointer); // crash
}

/* ---- overrun: wild-pointer constant ---- */
SCENE(overrun)
{
    char *name = malloc(16);
    long *volatile *node = malloc(16);
    *node = (long *)&number;
    number = 48;
    memset(name, 'A', (size_t)number); // source
    ESCAPE(name);
    noise = **node; // crash
}

/* ---- trap: illegal-instruction ---- */
SCENE(trap)
{
    __builtin_trap(); // crash
}

/* ---- sent: sent ---- */
SCENE(sent)
{
    kill(getpid(), SIGSEGV); // crash
    noise = 0;
}

/* ---- reported: null-pointer constant ---- */
static void report(int signal_number)
{
    (void)signal_number;
    abort();
}

SCENE(reported)
{
    signal(SIGSEGV, report);
    pointer = NULL; // source
    *pointer = 1;   // crash
}

/* ---- in_child: null-pointer constant ---- */
static void *use(void *argument)
{
    return *(void *volatile *)argument; // crash
}

SCENE(in_child)
{
    pthread_t thread;
    pointer = NULL; // source
    if (fork() == 0) {
        pthread_create(&thread, NULL, use, pointer); // step
        pthread_join(thread, NULL);
    }
    wait(NULL);
}

/* ---- end ---- */
int main(int argc, char **argv)
{
#define ROW(name)                                                                                  \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {ROW(null_base),  ROW(null_in_library), ROW(failed_allocation), ROW(wild_index),
                  ROW(no_address), ROW(unmapped_block),  ROW(freed_link),        ROW(read_only),
                  ROW(misaligned), ROW(null_call),       ROW(smashed_return),    ROW(nulled_return),
                  ROW(canary),     ROW(recursion),       ROW(division),          ROW(quotient),
                  ROW(assertion),  ROW(double_free),     ROW(overrun),           ROW(trap),
                  ROW(sent),       ROW(reported),        ROW(in_child)};
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            scenes[i].play();
    return 0;
}
