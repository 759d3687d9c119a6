/* Shared memory as system calls, string instructions, remapping and code meet it. */
#include "digest.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/uio.h>
#include <sys/wait.h>

#define ROUNDS 300
#define SIZE (4 * PAGE)

struct board {
    pthread_mutex_t lock;
    uint64_t locked, atomic;
};

static void count(struct board *board)
{
    for (int i = 0; i < ROUNDS; i++) {
        pthread_mutex_lock(&board->lock);
        fold(board->locked++);
        pthread_mutex_unlock(&board->lock);
        fold(__atomic_fetch_add(&board->atomic, 1, __ATOMIC_SEQ_CST));
    }
}

static void count_with_child(struct board *board)
{
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&board->lock, &kind);
    pid_t child = fork();
    count(board);
    if (child == 0)
        _exit(0);
    waitpid(child, NULL, 0);
    REQUIRE(board->locked == 2 * ROUNDS && board->atomic == 2 * ROUNDS);
}

int main(void)
{
    int file = memfd_create("shared", 0), ends[2];
    REQUIRE(ftruncate(file, 2 * SIZE) == 0 && pipe(ends) == 0);
    uint8_t *map = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    uint8_t *twin = mmap(NULL, SIZE, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0);
    const uint8_t *follower = mmap(NULL, SIZE, PROT_READ, MAP_PRIVATE, file, 0);
    count_with_child((struct board *)map);

    REQUIRE(getrandom(map + 100, PAGE, 0) == PAGE);
    REQUIRE(writev(ends[1], (struct iovec[]){{twin + 100, 50}, {map + 150, 50}}, 2) == 100);
    REQUIRE(read(ends[0], map + PAGE + 200, 100) == 100);
    REQUIRE(memcmp(follower + 100, twin + PAGE + 200, 100) == 0);

    void *to = map + 2 * PAGE - 7;
    const void *from = twin + 100;
    size_t size = PAGE + 100;
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
    REQUIRE(memcmp(follower + 100, twin + 2 * PAGE - 7, PAGE + 100) == 0);

    for (int round = 0; round < 3; round++) {
        uint32_t constant = (uint32_t)nanoseconds();
        uint8_t code[] = {0xb8, 0, 0, 0, 0, 0xc3}; /* mov $constant, %eax; ret */
        memcpy(code + 1, &constant, sizeof constant);
        REQUIRE(pwrite(file, code, sizeof code, 3 * PAGE + 900) == sizeof code);
        REQUIRE(((uint32_t(*)(void))(twin + 3 * PAGE + 900))() == constant);
    }

    REQUIRE(mprotect(map + PAGE, PAGE, PROT_READ) == 0 && munmap(map, PAGE) == 0);
    uint8_t *grown = mremap(twin, SIZE, 2 * SIZE, MREMAP_MAYMOVE);
    fold_bytes(grown, 2 * SIZE);
    fold_bytes(map + PAGE, SIZE - PAGE);
    return finish();
}
