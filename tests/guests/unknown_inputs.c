// Plays the scene that its argument names. In each, memory changes in a way that no log can hold.
#include "transparent/scenes.h"
#include <linux/io_uring.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#define SKIPPED 77

static volatile int word;
static char child_stack[1 << 16];

static int write_to_parent(void)
{
    struct iovec here = {&(int){1}, sizeof word}, there = {(void *)&word, sizeof word};
    return process_vm_writev(getppid(), &here, 1, &there, 1, 0) < 0 ? kill(getppid(), SIGTERM) : 0;
}

HANDLER(skip)
{
    _exit(SKIPPED);
}

static int written_while_running(void)
{
    on_signal(SIGTERM, skip, 0);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (fork() == 0)
        _exit(write_to_parent());
    while (!word)
        continue;
    return 0;
}

static int robust_owner_killed(void)
{
    pthread_mutex_t *mutex =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(mutex, &kind);
    if (fork() == 0 && pthread_mutex_lock(mutex) == 0)
        raise(SIGKILL);
    wait(NULL);
    return pthread_mutex_trylock(mutex) != EOWNERDEAD;
}

static int kill_self(void *unused)
{
    (void)unused;
    return kill(getpid(), SIGKILL);
}

static int word_cleared_by_sharer(void)
{
    word = 1;
    wait_for(clone(kill_self, child_stack + sizeof child_stack,
                   CLONE_VM | CLONE_CHILD_CLEARTID | SIGCHLD, NULL, NULL, NULL, &word));
    return word;
}

static int set_word_traced(void *unused)
{
    (void)unused;
    ptrace(PTRACE_TRACEME, 0, 0, 0);
    word = 1;
    return 0;
}

static int sharer_traced(void)
{
    wait_for(clone(set_word_traced, child_stack + sizeof child_stack,
                   CLONE_VM | CLONE_VFORK | SIGCHLD, NULL));
    return !word;
}

// The kernel pins a registered buffer, and writes to it by another address.
static int pinned_pages(void)
{
    long ring = syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0});
    struct iovec buffer = {map_pages(1, PROT_READ | PROT_WRITE), PAGE};
    return syscall(SYS_io_uring_register, ring, IORING_REGISTER_BUFFERS, &buffer, 1) ? SKIPPED : 0;
}

static int patch_library(void)
{
    uint8_t bytes[6];
    emit_return(bytes, 2);
    return pwrite(open("library", O_WRONLY), bytes, sizeof bytes, PAGE) != sizeof bytes;
}

static int library_rewritten(void)
{
    uint8_t bytes[PAGE + 6] = "\177ELF";
    emit_return(bytes + PAGE, 1);
    int file = creat("library", 0700);
    REQUIRE(write(file, bytes, sizeof bytes) == sizeof bytes && close(file) == 0);
    uint8_t *code =
        mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, open("library", O_RDONLY), PAGE);
    return run_code(code) != 1 || in_child(patch_library) || run_code(code) != 2;
}

static int shared_with_key(void)
{
    volatile char *page = mmap(NULL, PAGE, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int key = pkey_alloc(0, PKEY_DISABLE_ACCESS);
    if (key < 0)
        _exit(SKIPPED);
    REQUIRE(pkey_mprotect((void *)page, PAGE, PROT_READ, key) == 0);
    pid_t child = fork();
    if (child == 0)
        _exit(*page);
    return wait_for(child) != -SIGSEGV;
}

#define SCENE(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*play)(void);
    } scenes[] = {SCENE(written_while_running),  SCENE(robust_owner_killed),
                  SCENE(word_cleared_by_sharer), SCENE(sharer_traced),
                  SCENE(pinned_pages),           SCENE(library_rewritten),
                  SCENE(shared_with_key)};
    for (size_t i = 0; argc == 2 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            return scenes[i].play();
    return 2;
}
