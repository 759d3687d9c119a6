/* sharing.c: memory that reaches across a fork, or does not. Each kind has a fixed address. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096 };
enum {
    ANONYMOUS,
    SECOND_VIEW,
    OTHER_ANONYMOUS,
    FILE_VIEW,
    CHILD_FILE_VIEW,
    SEGMENT,
    CHILD_SEGMENT,
    WIPED,
    OMITTED,
    KEPT
};

static char *place(long kind)
{
    return (char *)0x10000000 + kind * 16 * PAGE;
}

static char *map(int kind, int flags, int file, off_t offset)
{
    return mmap(place(kind), PAGE, PROT_READ | PROT_WRITE, flags | MAP_FIXED, file, offset);
}

static void *wait_for(void *gate)
{
    pthread_barrier_wait(gate);
    return NULL;
}

/* The first is named at once, perhaps before it has started. */
static void name_threads(void)
{
    pthread_t early, late;
    pthread_barrier_t gate;
    pthread_barrier_init(&gate, NULL, 3);
    pthread_create(&late, NULL, wait_for, &gate);
    pthread_create(&early, NULL, wait_for, &gate);
    pthread_setname_np(early, "early");
    usleep(10000);
    pthread_setname_np(late, "late");
    pthread_barrier_wait(&gate);
    pthread_join(early, NULL);
    pthread_join(late, NULL);
}

/* The call is in no table, and there is too much memory to compare. */
static void write_unseen(void)
{
    unsigned short value;
    int set = semget(IPC_PRIVATE, 1, 0600);
    if (mmap(NULL, 260 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) !=
        MAP_FAILED)
        semctl(set, 0, GETALL, &value);
    semctl(set, 0, IPC_RMID);
}

int main(int argc, char **argv)
{
    int file = memfd_create("shared", 0), segment = shmget(IPC_PRIVATE, PAGE, 0600), status;
    map(ANONYMOUS, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    mremap(place(ANONYMOUS), 0, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, place(SECOND_VIEW));
    map(OTHER_ANONYMOUS, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    map(FILE_VIEW, MAP_SHARED, file, 0);
    shmat(segment, place(SEGMENT), 0);
    shmctl(segment, IPC_RMID, NULL);
    madvise(map(WIPED, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), PAGE, MADV_WIPEONFORK);
    madvise(map(OMITTED, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), PAGE, MADV_DONTFORK);
    madvise(map(KEPT, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), PAGE, MADV_WIPEONFORK);
    madvise(place(KEPT), PAGE, MADV_KEEPONFORK);
    pid_t child = fork();
    if (!child) {
        map(CHILD_FILE_VIEW, MAP_SHARED, file, PAGE);
        shmdt(shmat(segment, place(CHILD_SEGMENT), 0));
        raise(SIGSTOP);
        _exit(pwrite(file, "fresh", 5, 7) != 5);
    }
    waitpid(child, &status, WUNTRACED);
    process_vm_writev(child, &(struct iovec){"fresh", 5}, 1, &(struct iovec){place(KEPT), 5}, 1, 0);
    kill(child, SIGCONT);
    waitpid(child, &status, 0);
    name_threads();
    if (argc > 1 && argv[1][0] == 'u')
        write_unseen();
    return status;
}
