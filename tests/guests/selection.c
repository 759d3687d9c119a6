/* selection.c: leave and re-enter a function in every way, for the tests of --function.
 *
 * inside() runs only while the case's function is on the stack, and outside() only while not. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

static volatile int counter;
static jmp_buf escape;

KEPT static void inside(void)
{
    counter++;
}

KEPT static void outside(void)
{
    counter--;
}

KEPT static void recursive(int depth)
{
    if (depth > 0)
        recursive(depth - 1);
    inside();
    counter++;
}

KEPT static void tail_calling(void)
{
    inside();
}

KEPT static void jump_away(void)
{
    inside();
    longjmp(escape, 1);
}

KEPT static void abandoned(void)
{
    jump_away();
    counter++;
}

static void handler(int number)
{
    inside();
    counter += number;
}

KEPT static void interrupted(void)
{
    (void)raise(SIGUSR1);
    inside();
    counter++;
}

KEPT static pid_t fork_and_work(void)
{
    pid_t child = fork();
    inside();
    return child;
}

KEPT static pid_t forking(void)
{
    pid_t child = fork_and_work();
    counter++;
    return child;
}

static void *other_thread(void *argument)
{
    outside();
    return argument;
}

KEPT static void threading(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, other_thread, NULL);
    pthread_join(thread, NULL);
    inside();
    counter++;
}

int main(void)
{
    char higher_stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = higher_stack, .ss_size = sizeof higher_stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);

    recursive(2);
    outside();
    tail_calling();
    outside();
    if (!setjmp(escape))
        abandoned();
    outside();
    interrupted();
    outside();
    threading();
    outside();
    if (forking() > 0)
        wait(NULL);
    outside();
    return 0;
}
