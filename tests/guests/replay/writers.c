// flags: -O0
/* Changes words in many ways, and prints "NAME ADDRESS" for each. Functions name the writers. */
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, ACCESS = PROT_READ | PROT_WRITE };

static void first(long *word)
{
    *word = 1;
}

static void second(long *word)
{
    *word = 2;
}

static long *named(const char *name, long *word)
{
    dprintf(1, "%s %p\n", name, (void *)word);
    return word;
}

/* Each page has an address of its own, so that no later mapping takes its place. */
static long *place(void)
{
    static char *next = (char *)0x10000000;
    return (long *)(next += 16 * PAGE);
}

static long *page(int flags, int file)
{
    return mmap(place(), PAGE, ACCESS, flags | MAP_FIXED | (file < 0 ? MAP_ANONYMOUS : 0), file, 0);
}

static long *written(const char *name, long *word)
{
    first(word);
    return named(name, word);
}

static void mappings(void)
{
    munmap(written("unmapped", page(MAP_PRIVATE, -1)), PAGE);
    madvise(written("discarded", page(MAP_PRIVATE, -1)), PAGE, MADV_DONTNEED);
    long *word = page(MAP_PRIVATE, -1);
    first(word);
    named("replaced", mmap(word, PAGE, ACCESS, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
    named("moved", mremap(written("left", page(MAP_PRIVATE, -1)), PAGE, PAGE,
                          MREMAP_MAYMOVE | MREMAP_FIXED, place()));
    named("fresh", page(MAP_PRIVATE, -1));
}

static void sharing(const char *path)
{
    long *inherited = written("inherited", page(MAP_SHARED, -1));
    long *copied = written("copied", page(MAP_PRIVATE, -1));
    if (fork() == 0) {
        second(mremap(inherited, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, place()));
        second(copied);
        _exit(0);
    }
    wait(NULL);

    int memory = memfd_create("twice", 0), file = open(path, O_RDWR | O_CREAT, 0600);
    if (ftruncate(memory, PAGE) != 0 || ftruncate(file, PAGE) != 0)
        exit(1);
    written("aliased", page(MAP_SHARED, memory));
    second(page(MAP_SHARED, memory));
    written("in_file", page(MAP_SHARED, file));
}

static void kernel(void)
{
    int zeros = open("/dev/zero", O_RDONLY);
    if (read(zeros, written("read", page(MAP_PRIVATE, -1)), sizeof(long)) < 0 ||
        read(-1, written("not_read", page(MAP_PRIVATE, -1)), sizeof(long)) >= 0)
        exit(1);

    long *word = written("poked", page(MAP_PRIVATE, -1)), two = 2;
    madvise(written("wiped", page(MAP_PRIVATE, -1)), PAGE, MADV_WIPEONFORK);
    int ends[2];
    if (pipe(ends) != 0)
        exit(1);
    pid_t child = fork();
    if (child == 0) {
        dprintf(1, "child %d\n", getpid());
        _exit(write(ends[1], "", 1) != 1 || pause());
    }
    if (read(ends[0], &(char){0}, 1) == 1 &&
        process_vm_writev(child, &(struct iovec){&two, sizeof two}, 1,
                          &(struct iovec){word, sizeof two}, 1, 0) > 0)
        named("poked_child", word);
    kill(child, SIGTERM);
    wait(NULL);

    aio_context_t context = 0;
    word = page(MAP_PRIVATE, -1);
    first(word);
    struct iocb request = {
        .aio_fildes = zeros, .aio_buf = (size_t)word, .aio_nbytes = sizeof *word};
    if (syscall(SYS_io_setup, 1, &context) == 0 &&
        syscall(SYS_io_submit, context, 1, (struct iocb *[]){&request}) == 1)
        named("in_flight", word);
}

static long *raced, *joined;
static pthread_mutex_t abandoned;
static volatile int turn;

static void *worker(void *unused)
{
    pthread_mutex_lock(&abandoned);
    second(joined);
    second(raced);
    turn = 1;
    while (turn != 2)
        __builtin_ia32_pause();
    return unused;
}

/* The main thread writes `raced` last, with no system call between the two writes. */
static void threads(void)
{
    pthread_t thread;
    pthread_mutexattr_t robust;
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&abandoned, &robust);
    raced = named("raced", page(MAP_PRIVATE, -1));
    joined = written("joined", page(MAP_PRIVATE, -1));
    pthread_create(&thread, NULL, worker, NULL);
    while (turn != 1)
        __builtin_ia32_pause();
    first(raced);
    turn = 2;
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    mappings();
    sharing(argv[argc - 1]);
    threads();
    if (argc < 3) /* a second argument leaves out what would make a recording fall back */
        kernel();
    return 0;
}
