/* raw_syscall.h: system calls that touch neither errno nor FS, for use in the traced process.
 * They return minus errno on failure, and may run in a signal handler. */
#pragma once

#include <linux/futex.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>

static inline long raw_syscall6(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

#define RAW_SYSCALL_(number, a, b, c, d, e, f, ...)                                                \
    raw_syscall6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define raw_syscall(...) RAW_SYSCALL_(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

static inline bool raw_failed(long result)
{
    return (unsigned long)result > -4096UL;
}

/* Every wait is timed, so that no lost wake-up or dead peer can hang the waiter. */
static inline void futex_wait(uint32_t *word, uint32_t expected, long milliseconds)
{
    struct timespec limit = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    raw_syscall(SYS_futex, word, FUTEX_WAIT, expected, &limit);
}

static inline void futex_wake(uint32_t *word, int waiters)
{
    raw_syscall(SYS_futex, word, FUTEX_WAKE, waiters);
}
