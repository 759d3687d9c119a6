/* The vsyscall page, int $0x80, and a process's own memory as /proc and process_vm_writev reach it.
 */
#include "digest.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/wait.h>

static void call_time(void)
{
    time_t now;
    fold((uint64_t)((time_t(*)(time_t *))0xffffffffff600400)(&now));
    fold((uint64_t)now);
}

static void call_getrandom(void)
{
    void *low =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    long result = 355;
    __asm__ volatile("int $0x80" : "+a"(result) : "b"(low), "c"(64), "d"(0) : "memory");
    fold_bytes(low, 64);
}

/* A kernel may be built without it. */
static void call_if_offered(void (*call)(void))
{
    int status;
    if (fork() == 0) {
        call();
        _exit(0);
    }
    if (wait(&status) > 0 && status == 0)
        call();
}

static void reach(volatile uint64_t *words)
{
    int memory = open("/proc/self/mem", O_RDWR);
    uint64_t value = words[0] = nanoseconds(), seen = 0;
    struct iovec here = {&value, sizeof value}, there = {(void *)(words + 2), sizeof value};
    REQUIRE(pread(memory, &seen, sizeof seen, (off_t)words) == sizeof seen && seen == value);
    REQUIRE(pwrite(memory, &value, sizeof value, (off_t)(words + 1)) == sizeof value);
    REQUIRE(words[1] == value);
    if (process_vm_writev(getpid(), &here, 1, &there, 1, 0) > 0) /* a container may forbid it */
        REQUIRE(words[2] == value);
    fold_bytes(words, 3 * sizeof *words);
}

int main(void)
{
    call_if_offered(call_time);
    call_if_offered(call_getrandom);
    reach(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    reach(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    return finish();
}
