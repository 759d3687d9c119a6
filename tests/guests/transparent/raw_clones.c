// Threads and processes made without the C library's help.
#include "check.h"
#include <linux/futex.h>
#include <linux/sched.h>
#include <sched.h>
#include <sys/syscall.h>

enum { STACK = 16 * PAGE };
static volatile int shared;
static pthread_mutex_t robust;

static uint8_t *new_stack(void)
{
    return map_pages(STACK / PAGE, PROT_READ | PROT_WRITE);
}

static int bump(void *unused)
{
    (void)unused;
    return ++shared;
}

static int unmap_stack_and_exit(void *stack)
{
    shared = 9;
    __asm__ volatile("syscall; mov %3, %%eax; xor %%edi, %%edi; syscall" ::"a"(SYS_munmap),
                     "D"(stack), "S"(STACK), "i"(SYS_exit)
                     : "memory");
    return 0;
}

static void *die_holding_lock(void *unused)
{
    pthread_mutex_lock(&robust);
    return unused;
}

int main(void)
{
    pid_t child = clone(bump, new_stack() + STACK, SIGCHLD, NULL);
    check("a process on a new stack", wait_for(child) == 1 && shared == 0);
    child = clone(bump, new_stack() + STACK, CLONE_VM | SIGCHLD, NULL);
    check("a process that shares memory", wait_for(child) == 1 && shared == 1);
    child = clone(bump, new_stack() + STACK, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);
    check("its parent waits with CLONE_VFORK", shared == 2 && wait_for(child) == 2);

    static volatile pid_t tid;
    uint8_t *stack = new_stack();
    int thread = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
    child = clone(unmap_stack_and_exit, stack + STACK,
                  thread | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID, stack, &tid, NULL, &tid);
    while (tid)
        syscall(SYS_futex, &tid, FUTEX_WAIT, child, NULL);
    check("a thread frees its own stack", shared == 9);

    int pidfd = -1;
    struct clone_args arguments = {
        .flags = CLONE_PIDFD, .pidfd = (uintptr_t)&pidfd, .exit_signal = SIGCHLD};
    child = (pid_t)syscall(SYS_clone3, &arguments, sizeof arguments);
    if (child == 0)
        _exit(7);
    // Container runtimes hide clone3.
    check("clone3", child < 0 ? errno == ENOSYS : wait_for(child) == 7 && pidfd > 2);
    check("impossible flags",
          syscall(SYS_clone, CLONE_THREAD, 0, 0, 0, 0) == -1 && errno == EINVAL);

    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&robust, &attributes);
    join(start(die_holding_lock, 0));
    check("a robust lock outlives its owner", pthread_mutex_lock(&robust) == EOWNERDEAD);
}
