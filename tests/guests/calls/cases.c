/* One way of moving between functions for each argument. test_calls.py knows the counts. */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <pthread.h>

#define KEPT __attribute__((noipa))
#define REPEAT(times) for (int i = 0; i < (times); i++)
/* After a call, this keeps it from becoming a jump. */
#define STAY() __asm__ volatile("")

enum { STACK_SIZE = 1 << 16 };

static volatile int sink;

KEPT static void leaf(void)
{
    sink++;
}

KEPT static void after(void)
{
    sink++;
}

/* ---- Tail calls ---- */

KEPT static void pong(int left);

KEPT static void ping(int left)
{
    if (left > 0)
        pong(left - 1);
}

KEPT static void pong(int left)
{
    ping(left);
}

KEPT static void through_pointer(void (*target)(void))
{
    target();
}

KEPT static void tail(void)
{
    REPEAT(3) ping(200000);
    REPEAT(4) through_pointer(leaf);
}

/* ---- Stubs, lazy binding and ifuncs ---- */

KEPT static void chosen(void)
{
    sink++;
}

KEPT static void (*choose(void))(void)
{
    return chosen;
}

void indirect(void) __attribute__((ifunc("choose")));

KEPT static long tail_to_library(void)
{
    return random();
}

KEPT static int compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

KEPT static void stubs(void)
{
    REPEAT(5) sink = getppid();
    REPEAT(6) tail_to_library();
    REPEAT(7) indirect();
    qsort((int[]){2, 1}, 2, sizeof(int), compare);
}

/* ---- A function with a .cold part ---- */

KEPT __attribute__((cold)) static void rare(void)
{
    sink++;
}

KEPT static void split(int number)
{
    if (number % 4 == 0) {
        rare();
        sink = number * 7;
        rare();
    }
    leaf();
    STAY();
}

KEPT static void cold(void)
{
    REPEAT(12) split(i);
}

/* ---- Code that runs on into the next function, and code that asks where it is ---- */

void first_half(void);
__asm__(".pushsection .text\n"
        ".type first_half, @function; .type second_half, @function\n"
        "first_half: call 1f; 1: pop %rax; jmp 2f; 2: nop\n"
        ".size first_half, . - first_half\n"
        "second_half: push %rax; call leaf; pop %rax; ret\n"
        ".size second_half, . - second_half\n"
        ".popsection");

KEPT static void fall(void)
{
    REPEAT(3) first_half();
    after();
    STAY();
}

/* ---- A return address that is moved, as JavaScript engines do to pass more arguments ---- */

void widen(void);
__asm__(".pushsection .text\n"
        ".type widen, @function; .type narrow, @function\n"
        "widen: pop %rax; push %rax; push %rax; push %rax; lea narrow(%rip), %rax; jmp *%rax\n"
        ".size widen, . - widen\n"
        "narrow: pop %rax; add $24, %rsp; lea last(%rip), %rcx; jmp *%rcx\n"
        ".size narrow, . - narrow\n"
        ".type last, @function\n"
        "last: sub $8, %rsp; jmp *%rax\n"
        ".size last, . - last\n"
        ".popsection");

KEPT static void moved(void)
{
    REPEAT(3)
    {
        widen();
        leaf();
    }
}

/* ---- Recursion and longjmp ---- */

static sigjmp_buf landing;

KEPT static void descend(int depth, void (*bottom)(void))
{
    if (depth > 0)
        descend(depth - 1, bottom);
    else
        bottom();
    STAY();
}

KEPT static void recursion(void)
{
    descend(200000, leaf);
    after();
    STAY();
}

KEPT static void escape(void)
{
    siglongjmp(landing, 1);
}

KEPT static void catcher(void (*bottom)(void))
{
    if (sigsetjmp(landing, 1) == 0)
        descend(10, bottom);
    after();
    STAY();
}

KEPT static void jumps(void)
{
    REPEAT(5) catcher(escape);
}

/* ---- Signals ---- */

static volatile sig_atomic_t handled;

KEPT static void handler(int number)
{
    handled++;
    after();
    if (number == SIGUSR2)
        escape();
    STAY();
}

KEPT static void handle(int number)
{
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
}

KEPT static void raise_second(void)
{
    (void)raise(SIGUSR2);
    STAY();
}

KEPT static void signals(void)
{
    handle(SIGUSR1);
    handle(SIGUSR2);
    REPEAT(3)
    {
        (void)raise(SIGUSR1);
        leaf();
        catcher(raise_second);
    }
}

/* The handler's stack lies above the frames that it interrupts. */
KEPT static void alternate(void)
{
    char stack[STACK_SIZE];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    signals();
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

/* Signals arrive anywhere, also between a call and its callee. */
KEPT static void timer(void)
{
    handle(SIGALRM);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    REPEAT(1000000)
    {
        through_pointer(leaf);
        indirect();
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

/* ---- Coroutines ---- */

static ucontext_t scheduler, contexts[3], *running;

KEPT static void yield(void)
{
    swapcontext(running, &scheduler);
    leaf();
    STAY();
}

KEPT static void coroutine(void)
{
    REPEAT(4)
    {
        descend(2, yield);
        after();
    }
}

KEPT static void coroutines(void)
{
    static char below[STACK_SIZE];
    char within[2][STACK_SIZE];
    char *stacks[] = {within[0], below, within[1]};
    REPEAT(3)
    {
        getcontext(&contexts[i]);
        contexts[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = STACK_SIZE};
        contexts[i].uc_link = &scheduler;
        makecontext(&contexts[i], coroutine, 0);
    }
    REPEAT(15)
    {
        running = &contexts[i % 3];
        swapcontext(&scheduler, running);
        leaf();
    }
}

/* ---- Threads and processes ---- */

KEPT static void *worker(void *argument)
{
    REPEAT(100000) leaf();
    return argument;
}

KEPT static void threads(void)
{
    pthread_t workers[4];
    REPEAT(4) pthread_create(&workers[i], NULL, worker, NULL);
    REPEAT(4) pthread_join(workers[i], NULL);
}

KEPT static void split_process(void)
{
    if (fork() > 0)
        wait(NULL);
    leaf();
    STAY();
}

KEPT static void forks(void)
{
    descend(3, split_process);
    after();
    STAY();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        {"tail", tail},           {"stubs", stubs},
        {"cold", cold},           {"fall", fall},
        {"jumps", jumps},         {"recursion", recursion},
        {"signals", signals},     {"timer", timer},
        {"alternate", alternate}, {"coroutines", coroutines},
        {"threads", threads},     {"forks", forks},
        {"moved", moved},
    };
    for (size_t i = 0; argc == 2 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            return 0;
        }
    }
    return 1;
}
