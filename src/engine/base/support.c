#include "engine/base/support.h"

#include "channel/raw_syscall.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define LOCK_PATIENCE_S 3

void (*lock_is_stuck)(void);

enum { UNLOCKED, LOCKED, CONTENDED };

void lock_acquire(struct lock *lock)
{
    uint32_t expected = UNLOCKED;
    if (__atomic_compare_exchange_n(&lock->state, &expected, LOCKED, false, __ATOMIC_ACQUIRE,
                                    __ATOMIC_RELAXED))
        return;
    while (__atomic_exchange_n(&lock->state, CONTENDED, __ATOMIC_ACQUIRE) != UNLOCKED)
        if (raw_syscall(SYS_futex, &lock->state, FUTEX_WAIT, CONTENDED,
                        &(struct timespec){.tv_sec = LOCK_PATIENCE_S}) == -ETIMEDOUT &&
            lock_is_stuck)
            lock_is_stuck();
}

void lock_release(struct lock *lock)
{
    if (__atomic_exchange_n(&lock->state, UNLOCKED, __ATOMIC_RELEASE) == CONTENDED)
        futex_wake(&lock->state, 1);
}

void *map_memory(size_t size)
{
    long result = raw_syscall(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return raw_failed(result) ? NULL : (void *)result;
}

void *must_map_memory(size_t size)
{
    void *memory = map_memory(size);
    if (!memory)
        engine_fail("out of memory for the engine's own use (%zu bytes)", size);
    return memory;
}

static void (*report_failure)(const char *text);

void engine_report_failures_to(void (*report)(const char *text))
{
    report_failure = report;
}

void engine_fail(const char *format, ...)
{
    char line[512] = "footfall: ";
    size_t length = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - length - 1, format, arguments);
    va_end(arguments);
    if (report_failure)
        report_failure(line + length);
    length = strlen(line);
    line[length++] = '\n';
    raw_syscall(SYS_write, 2, line, length);
    for (;;)
        raw_syscall(SYS_exit_group, 125);
}
