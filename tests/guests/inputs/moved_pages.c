/* What brk, a failing madvise, MADV_FREE, MADV_DONTFORK and a discarded file page leave behind. */
#include "digest.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/wait.h>

static uint8_t *noisy_pages(size_t count)
{
    uint8_t *map =
        mmap(NULL, count * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(getrandom(map, count * PAGE, 0) == (ssize_t)(count * PAGE));
    return map;
}

int main(void)
{
    uint8_t *heap = sbrk(3 * PAGE);
    REQUIRE(getrandom(heap, 3 * PAGE, 0) == 3 * PAGE);
    sbrk(-2 * PAGE);
    sbrk(2 * PAGE);
    fold_bytes(heap, 3 * PAGE);

    uint8_t *half = noisy_pages(3);
    fold((uint64_t)mlock(half + PAGE, PAGE));
    fold((uint64_t)madvise(half, 3 * PAGE, MADV_DONTNEED)); /* stops at the locked page */
    fold_bytes(half, 3 * PAGE);

    uint8_t *freed = noisy_pages(2);
    fold((uint64_t)madvise(freed, 2 * PAGE, MADV_FREE));
    fold((uint64_t)madvise(freed, PAGE, MADV_PAGEOUT));
    fold_bytes(freed, 2 * PAGE);

    int file = memfd_create("private", 0);
    REQUIRE(write(file, noisy_pages(2), 2 * PAGE) == 2 * PAGE);
    uint8_t *copy = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
    copy[0]++;
    copy[PAGE]++;
    REQUIRE(madvise(copy, PAGE, MADV_DONTNEED) == 0);
    fold_bytes(copy, 2 * PAGE);

    uint8_t *omitted = noisy_pages(1);
    REQUIRE(madvise(omitted, PAGE, MADV_DONTFORK) == 0);
    if (fork() == 0)
        _exit(*(volatile uint8_t *)mmap(omitted, PAGE, PROT_READ,
                                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0));
    int status;
    wait(&status);
    REQUIRE(status == 0);
    return finish();
}
