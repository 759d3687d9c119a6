/* Two processes and three threads. Each thread has a function, a variable and a system call of its
 * own, and `needle` runs once, far down. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

enum { CELLS = 4096 };

static volatile struct cell {
    long hot, cold[7];
} left_cells[CELLS], right_cells[CELLS], child_cells[CELLS];

KEPT static void needle(void)
{
    left_cells[0].cold[0] = 1;
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is the point
KEPT static void burrow(int depth)
{
    depth ? burrow(depth - 1) : needle();
    __asm__ volatile(""); /* no tail call */
}

KEPT static void *work_left(void *unused)
{
    pthread_setname_np(pthread_self(), "left");
    for (unsigned i = 0; i < 60 * CELLS; i++)
        left_cells[i % CELLS].hot++; /* the left line */
    burrow(60);
    getuid();
    return unused;
}

KEPT static void *work_right(void *unused)
{
    pthread_setname_np(pthread_self(), "right");
    for (unsigned i = 0; i < 20 * CELLS; i++)
        right_cells[i % CELLS].hot++; /* the right line */
    getgid();
    return unused;
}

KEPT static void work_in_child(void)
{
    for (unsigned i = 0; i < 10 * CELLS; i++)
        child_cells[i % CELLS].hot++; /* the child's line */
    getegid();
    _exit(0);
}

int main(void)
{
    if (fork() == 0)
        work_in_child();
    pthread_t left, right;
    pthread_create(&left, NULL, work_left, NULL);
    pthread_create(&right, NULL, work_right, NULL);
    pthread_join(left, NULL);
    pthread_join(right, NULL);
    return wait(NULL) < 0;
}
