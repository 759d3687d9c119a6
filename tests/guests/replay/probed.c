/* Enters and leaves functions in every way. Each call's argument names it. The functions whose
 * names begin with "probed" are the ones to probe. */
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noinline, noipa))

static jmp_buf landing;
static ucontext_t home, coroutines[2];
static volatile long sink;

APART long probed_leaf(const char *name)
{
    return (long)strlen(name);
}

APART static long probed_tail(const char *name)
{
    sink = name != NULL;
    return probed_leaf("tail-called");
}

APART static long wrapper(const char *name)
{
    sink = name != NULL;
    return probed_leaf(name);
}

APART static long library_wrapper(const char *name)
{
    sink = name != NULL;
    return (long)strlen(name);
}

APART static long probed_jumping(const char *name)
{
    longjmp(landing, *name);
}

APART static long unprobed(const char *name)
{
    return name != NULL;
}

/* One call site serves a function that never returns, and then one that is not probed. */
APART static void dispatch(long (*function)(const char *), const char *name)
{
    if (!setjmp(landing))
        sink = function(name);
}

APART static long probed_recursive(const char *name)
{
    sink = name[1] ? probed_recursive(name + 1) : 0;
    return sink + 1;
}

/* Its loop begins at its first instruction. */
long probed_looping(const char *name, long turns);
__asm__(".text; .type probed_looping, @function; probed_looping: .cfi_startproc\n"
        "dec %rsi; jnz probed_looping; mov $7, %eax; ret\n"
        ".cfi_endproc; .size probed_looping, . - probed_looping");

APART static long probed_yielding(const char *name, int which)
{
    swapcontext(&coroutines[which], &home);
    return (long)strlen(name);
}

static void run_coroutine(int which)
{
    sink = probed_yielding(which ? "second coroutine" : "first coroutine", which);
}

static void interleave_coroutines(void)
{
    static char stacks[2][1 << 16];
    for (int i = 0; i < 2; i++) {
        getcontext(&coroutines[i]);
        coroutines[i].uc_stack = (stack_t){stacks[i], 0, sizeof stacks[i]};
        coroutines[i].uc_link = &home;
        makecontext(&coroutines[i], (void (*)(void))run_coroutine, 1, i);
        swapcontext(&home, &coroutines[i]);
    }
    for (int i = 0; i < 2; i++)
        swapcontext(&home, &coroutines[i]);
}

static void handle(int number)
{
    sink = probed_leaf("in a handler") + number;
}

static void *work(void *unused)
{
    sink = probed_leaf("in a thread");
    return unused;
}

APART static long probed_forking(const char *name)
{
    pid_t child = fork();
    if (!child)
        return -probed_leaf("in a child");
    waitpid(child, NULL, 0);
    return (long)strlen(name);
}

APART static long probed_peeking(const void *pointer)
{
    return pointer != NULL;
}

APART static long probed_straying(const void *pointer)
{
    return pointer != NULL;
}

/* A replayer keeps memory of its own near the program's code. */
static void stray(void)
{
    for (long step = -127; step < 128; step++)
        sink = probed_straying((const char *)stray + step * (16 << 20));
}

static void peek(void)
{
    static const char *const indirect = "behind a pointer";
    int file = memfd_create("shared", 0);
    char *shared = mmap(NULL, 4096, PROT_READ, MAP_SHARED, file, 0);
    sink = write(file, "never loaded", 13);
    sink = probed_peeking(&indirect);
    sink = probed_peeking((void *)8);
    sink = probed_peeking(shared);
}

int main(void)
{
    dispatch(library_wrapper, "through the PLT");
    sink = probed_leaf("called");
    sink = probed_tail("tail-calling");
    dispatch(wrapper, "wrapped");
    dispatch(probed_jumping, "never returns");
    dispatch(unprobed, "not probed");
    sink = probed_recursive("abc");
    sink = probed_looping("looping", 1000);
    interleave_coroutines();
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle}, NULL);
    raise(SIGUSR1);
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
    if (probed_forking("forking") < 0)
        _exit(0);
    peek();
    stray();
    return 0;
}
