/* pages.c: change bytes through mappings, files, the end of a thread and io_uring. */
#include "arena.h"

#include <linux/io_uring.h>
#include <pthread.h>
#include <sys/wait.h>

enum { GUARD_INSTALL = 102, GUARD_REMOVE = 103 };

#define CHANGE(call) OBSERVE("exact", 0, #call, call)

/* Older kernels do not know the advice. */
static long install_guard(void)
{
    if (madvise(arena, PAGE, GUARD_INSTALL) == 0)
        return madvise(arena, PAGE, GUARD_REMOVE);
    errno = ENOSYS;
    return -1;
}

static long advise_own_process(void)
{
    const struct iovec parts[] = {{arena + PAGE, PAGE}};
    long result = syscall(SYS_process_madvise, syscall(SYS_pidfd_open, getpid(), 0), parts, 1,
                          MADV_DONTNEED, 0);
    errno = errno == EINVAL ? ENOSYS : errno;
    return result;
}

static long move_away_and_back(void)
{
    char *elsewhere = arena + 16 * PAGE;
    mremap(arena, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, elsewhere);
    munmap(arena + PAGE, PAGE);
    return (long)mremap(elsewhere, PAGE, ARENA, MREMAP_MAYMOVE | MREMAP_FIXED, arena);
}

static void anonymous(void)
{
    EXACT(madvise, arena + PAGE, 1, MADV_DONTNEED);
    EXACT(madvise, arena, ARENA, MADV_WILLNEED);
    EXACT(madvise, arena, PAGE, MADV_FREE);
    FAILS(EINVAL, madvise, arena + 1, PAGE, MADV_DONTNEED);
    FAILS(ENOMEM, madvise, arena + PAGE, 4 * PAGE, MADV_DONTNEED);
    CHANGE(install_guard());
    CHANGE(advise_own_process());
    EXACT(mremap, arena, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, 0);
    OBSERVE("moved", 0, "mremap", move_away_and_back());
    /* It discards the first page, and then meets one that is locked. */
    mlock(arena + PAGE, PAGE);
    OBSERVE("doubtful", EINVAL, "half a madvise", madvise(arena, ARENA, MADV_DONTNEED));
    munlock(arena + PAGE, PAGE);
}

/* The arena follows the file until the next refill. */
static int mapped_file(const char *name)
{
    static char bytes[ARENA];
    int file = open(name, O_RDWR | O_CREAT, 0600);
    if (write(file, memset(bytes, fill, ARENA), ARENA) != ARENA || lseek(file, 100, SEEK_SET) < 0)
        exit(2);
    map_arena(MAP_PRIVATE, file);
    return file;
}

static long truncate_and_extend(int file)
{
    close(open("data", O_WRONLY | O_TRUNC));
    return ftruncate(file, ARENA);
}

static long write_in_child(int file)
{
    if (!fork())
        _exit(pwrite(file, "fresh", 5, 0) != 5);
    return wait(NULL);
}

static long store_in_shared_view(int file)
{
    volatile char *view = mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, file, 0);
    view[9] = 1;
    return munmap((char *)view, PAGE);
}

static void under_file(void)
{
    int source = open("/proc/self/exe", O_RDONLY), file = mapped_file("data");
    EXACT(pwrite64, file, "fresh", 5, PAGE - 2);
    file = mapped_file("data");
    EXACT(write, file, "fresh", 5);
    file = mapped_file("data");
    EXACT(sendfile, file, source, NULL, 50);
    file = mapped_file("data");
    EXACT(copy_file_range, file, &(long){ARENA - 1}, file, &(long){300}, 1, 0);
    file = mapped_file("data");
    EXACT(ftruncate, file, ARENA - 10);
    mapped_file("data");
    EXACT(truncate, "data", ARENA - 20);
    file = mapped_file("data");
    CHANGE(truncate_and_extend(file));
    file = mapped_file("data");
    EXACT(fallocate, file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, PAGE);
    /* The number of a descriptor that was written to comes to stand for the file. */
    int other = open("/dev/null", O_WRONLY);
    mapped_file("data");
    EXACT(write, other, "fresh", 5);
    file = mapped_file("data");
    dup2(file, other);
    EXACT(write, other, "fresh", 5);
    A[0] = 1;
    EXACT(madvise, arena, PAGE, MADV_DONTNEED);
    file = mapped_file("data");
    OBSERVE("doubtful", 0, "write elsewhere", write_in_child(file));
    file = mapped_file("aliased");
    OBSERVE("doubtful", 0, "store elsewhere", store_in_shared_view(file));
    close_range(source, SAVED - 1, 0);
}

static void *die_holding(void *mutex)
{
    pthread_mutex_lock(mutex);
    return NULL;
}

static long abandon_mutex(int protocol)
{
    pthread_t owner;
    pthread_mutexattr_t robust;
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    pthread_mutexattr_setprotocol(&robust, protocol);
    pthread_mutex_init(AT(pthread_mutex_t, 0), &robust);
    pthread_create(&owner, NULL, die_holding, A);
    return pthread_join(owner, NULL);
}

static long read_with_ring(void)
{
    struct io_uring_params layout = {0};
    int ring = syscall(SYS_io_uring_setup, 4, &layout);
    if (ring < 0)
        return -1;
    char *queue = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *requests =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    *requests = (struct io_uring_sqe){.opcode = IORING_OP_READ,
                                      .fd = open("/proc/self/exe", O_RDONLY),
                                      .addr = (uintptr_t)B,
                                      .len = 64};
    *(unsigned *)(queue + layout.sq_off.tail) = 1;
    return syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0);
}

static void all_changes(void)
{
    anonymous();
    under_file();
    map_arena(MAP_PRIVATE | MAP_ANONYMOUS, -1);
    refill();
    OBSERVE("stored", 0, "robust", abandon_mutex(PTHREAD_PRIO_NONE));
    OBSERVE("stored", 0, "robust", abandon_mutex(PTHREAD_PRIO_INHERIT));
    OBSERVE("exact", 0, "io_uring", read_with_ring());
}

int main(void)
{
    run_twice(all_changes);
    return 0;
}
