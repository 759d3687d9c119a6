/* arena.h: run system calls on memory whose real bytes are saved before and after each.
 *
 * Everything runs twice, with two fills, so that every byte that the kernel writes changes at least
 * once. The kernel does the saving, since a load by the program would put the bytes in the trace.
 * Each call prints what is expected of its record, and its text. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { PAGE = 4096, ARENA = 2 * PAGE, SAVED = 40 /* the descriptor that takes the bytes */ };

/* Nothing is mapped after it. */
#define arena ((char *)0x10000000)
#define AT(type, offset) ((type *)(arena + (offset)))
#define A arena
#define B (arena + 1024)
#define C (arena + 2048)
#define D (arena + 3072)

static int fill;

static void refill(void)
{
    memset(arena, fill, ARENA);
}

__attribute__((noipa)) static void save(void)
{
    if (write(SAVED, arena, ARENA) != ARENA)
        exit(2);
}

/* A call that this kernel does not have or allow is left out. Another surprise is a mistake. */
static void judge(const char *expected, const char *text, long result, int error, int wanted_error)
{
    int got = result == -1 ? error : 0;
    if (got != wanted_error && got != ENOSYS && got != EPERM && got != ENOTTY &&
        got != EOPNOTSUPP) {
        fprintf(stderr, "%s: %s\n", text, strerror(got));
        exit(3);
    }
    printf("%s\t%s\n", got == wanted_error ? expected : "missing", text);
    refill();
}

#define OBSERVE(expected, wanted_error, text, call)                                                \
    do {                                                                                           \
        save();                                                                                    \
        long result_ = (long)(call);                                                               \
        int error_ = errno;                                                                        \
        save();                                                                                    \
        judge(expected, text, result_, error_, wanted_error);                                      \
    } while (0)

/* The trace must name just the bytes that were written. */
#define EXACT(name, ...)                                                                           \
    OBSERVE("exact", 0, #name ": " #__VA_ARGS__, syscall(SYS_##name, __VA_ARGS__))
#define FAILS(error, name, ...)                                                                    \
    OBSERVE("exact", error, #name ": " #__VA_ARGS__, syscall(SYS_##name, __VA_ARGS__))
/* The same, but for padding between them. */
#define PADDED(name, ...)                                                                          \
    OBSERVE("padded", 0, #name ": " #__VA_ARGS__, syscall(SYS_##name, __VA_ARGS__))
/* It may say "perhaps", but not of all memory. */
#define BOUNDED(error, name, ...)                                                                  \
    OBSERVE("bounded", error, #name ": " #__VA_ARGS__, syscall(SYS_##name, __VA_ARGS__))

static void map_arena(int flags, int file)
{
    if (mmap(arena, ARENA, PROT_READ | PROT_WRITE, flags | MAP_FIXED, file, 0) != arena)
        exit(2);
}

static void run_twice(void (*calls)(void))
{
    map_arena(MAP_PRIVATE | MAP_ANONYMOUS, -1);
    int file = creat("saved", 0600);
    dup2(file, SAVED);
    close(file);
    for (fill = 0xaa; fill; fill = fill == 0xaa ? 0x55 : 0) {
        refill();
        calls();
    }
}
