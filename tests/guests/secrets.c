/* Runs the function named by argv[1] on the secret in argv[2], of 16 characters. A line that leaks
 * the secret says so in a comment, with its function, which the tests read. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define SUBJECT __attribute__((noipa)) void

enum { SECRET_SIZE = 16, PAGE = 4096 };

static volatile unsigned char table[256], pages[256 * PAGE], sink;
static __thread volatile unsigned char thread_table[256];
static volatile unsigned char *heap_table, *mapped_table;
static jmp_buf escape;

SUBJECT work(unsigned rounds)
{
    while (rounds--)
        sink = table[7];
}

SUBJECT planted(const unsigned char *secret)
{
    for (int i = 0; i < SECRET_SIZE; i++) {
        if (secret[i] & 1) /* planted: branch */
            work(1000);
        sink = table[i];
        sink = table[secret[i]]; /* planted: address */
    }
}

SUBJECT steady(const unsigned char *secret)
{
    _Alignas(64) volatile unsigned char local[256];
    for (int i = 0; i < 256; i++) {
        unsigned char mask = -(i == secret[i % SECRET_SIZE]);
        local[i] = (table[i] | heap_table[i] | mapped_table[i] | thread_table[i]) & mask;
    }
    sink = local[9];
}

SUBJECT everywhere(const unsigned char *secret)
{
    volatile unsigned char local[256] = {0};
    sink = local[secret[0]];        /* everywhere: address */
    sink = heap_table[secret[0]];   /* everywhere: address */
    sink = mapped_table[secret[0]]; /* everywhere: address */
    sink = thread_table[secret[0]]; /* everywhere: address */
    sink = pages[secret[0] * PAGE]; /* everywhere: address */
}

SUBJECT twice(const unsigned char *secret)
{
    if (secret[0] & 1) /* twice: branch */
        sink = 1;
    if (secret[1] & 1) /* twice: branch */
        sink = 2;
}

SUBJECT nested_loops(const unsigned char *secret)
{
    for (int i = 0; i < SECRET_SIZE; i++) {
        int left = secret[i];
        do
            sink = 1;
        while (--left); /* nested_loops: branch */
        sink = table[i];
    }
}

SUBJECT descend(unsigned depth)
{
    if (depth) /* recursive: branch */
        descend(depth - 1);
    sink = 1;
}

SUBJECT recursive(const unsigned char *secret)
{
    descend(secret[0]);
    sink = table[secret[0]]; /* recursive: address */
}

SUBJECT idle(unsigned rounds)
{
    sink = rounds;
}

SUBJECT indirect(const unsigned char *secret)
{
    void (*volatile callee)(unsigned) =
        (void *)((size_t)idle + (secret[0] & 1) * ((size_t)work - (size_t)idle));
    callee(3);               /* indirect: branch */
    sink = table[secret[0]]; /* indirect: address */
}

SUBJECT maybe_escape(int wanted)
{
    if (wanted) /* escaping: branch */
        longjmp(escape, 1);
}

SUBJECT attempt(int wanted)
{
    if (!setjmp(escape))
        maybe_escape(wanted);
}

SUBJECT escaping(const unsigned char *secret)
{
    attempt(secret[0] & 1);
    sink = table[secret[0]]; /* escaping: address */
}

/* The first call of getppid goes through the loader, at a different time in each run. */
SUBJECT lazy(const unsigned char *secret)
{
    if (secret[0] & 1) /* lazy: branch */
        sink = getppid();
    sink = getppid();
}

SUBJECT repeated(const unsigned char *secret)
{
    void *to = (void *)pages;
    size_t size = secret[0] * 100UL;
    __asm__ volatile("rep stosb" : "+D"(to), "+c"(size) : "a"(0)); /* repeated: address */
    sink = 1;
}

SUBJECT comparing(const unsigned char *secret)
{
    int (*volatile compare)(const char *, const char *) = strcmp;
    memcpy((void *)mapped_table, secret, SECRET_SIZE);
    memcpy((char *)mapped_table + 64, "abcdefghijklmnop", SECRET_SIZE);
    sink = compare((char *)mapped_table, (char *)mapped_table + 64);
}

/* The C library's loops over these go by their alignment. */
SUBJECT strings(const unsigned char *secret)
{
    char text[5000], copy[5000];
    for (size_t size = 1; size < sizeof text - 64; size += size / 4 + 1) {
        char *start = text + size % 61;
        memset(start, secret[0], size);
        start[size] = 0;
        memcpy(copy, start, size + 1);
        sink = strcmp(start, copy) == 0 && memcmp(start, copy, size) == 0;
        sink = strlen(start) + !strchr(start, 1);
        sink = !strrchr(start, 1) + !memchr(start, 1, size) + strnlen(start, size);
        sink = stpncpy(copy, start, size) - copy;
    }
}

static void *thread_main(void *secret)
{
    sink = thread_table[*(unsigned char *)secret]; /* threaded: address */
    return NULL;
}

SUBJECT threaded(const unsigned char *secret)
{
    pthread_t thread;
    pthread_create(&thread, NULL, thread_main, (void *)secret);
    pthread_join(thread, NULL);
}

SUBJECT forked(const unsigned char *secret)
{
    if (fork() == 0) {
        sink = mapped_table[secret[0]]; /* forked: address */
        _exit(0);
    }
    wait(NULL);
}

static void on_signal(int number)
{
    sink = number;
}

SUBJECT signalled(const unsigned char *secret)
{
    (void)signal(SIGUSR1, on_signal);
    kill(getpid(), (secret[0] & 1) * SIGUSR1);
    sink = table[secret[0]]; /* signalled: address */
}

SUBJECT leaving(const unsigned char *secret)
{
    if (secret[0] & 1) /* leaving: branch */
        _exit(0);
}

#define ROW(name)                                                                                  \
    {                                                                                              \
#name, name                                                                                \
    }

static const struct {
    const char *name;
    void (*run)(const unsigned char *secret);
} subjects[] = {
    ROW(planted),  ROW(steady),   ROW(everywhere), ROW(twice),    ROW(nested_loops), ROW(recursive),
    ROW(indirect), ROW(escaping), ROW(lazy),       ROW(repeated), ROW(comparing),    ROW(strings),
    ROW(threaded), ROW(forked),   ROW(signalled),  ROW(leaving),
};

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    unsigned char secret[SECRET_SIZE];
    memcpy(secret, argv[2], sizeof secret);
    heap_table = calloc(256, 1);
    mapped_table = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < sizeof subjects / sizeof *subjects; i++)
        if (strcmp(argv[1], subjects[i].name) == 0)
            subjects[i].run(secret);
    return 0;
}
