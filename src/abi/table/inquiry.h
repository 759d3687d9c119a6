/* inquiry.h: a question about one system call's use of memory. syscall_memory.h answers it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Names one of a call's arguments, or none. */
struct syscall_argument {
    bool exists;
    uint8_t index;
};

struct syscall_range {
    uint64_t address, size;
    bool is_certain; /* all of it; otherwise any of it, or none */
    int32_t target;  /* if not 0, the thread whose memory it is, which may be the caller */
    /* What leads to it: an argument, or else a pointer that is stored at `pointer_address`. That
     * may point before the range, to a structure that the range is a field of. */
    struct syscall_argument argument;
    uint64_t pointer_address;
};

enum syscall_precision {
    SYSCALL_EXACT,   /* every range was certain, and there are no others */
    SYSCALL_BOUNDED, /* nothing outside the ranges is touched */
    SYSCALL_UNKNOWN, /* anything may be */
};

/* What only a running process can tell. */
struct syscall_system {
    /* How many of the first `count` descriptors the process's table has room for; 0 if unknown. */
    uint32_t (*descriptor_room)(uint32_t count);
    int (*descriptor_flags)(int descriptor); /* as F_GETFL gives them; negative if unknown */
    bool (*is_writable)(uint64_t address, uint64_t size);
};

#define SYSCALL_KEPT_LENGTHS 64

/* One call. Set the fields up to `context`, and leave the others zero. */
struct syscall_inquiry {
    uint64_t number;
    const uint64_t *arguments;
    /* Gives the caller's memory as it is at the time of the question. False if it cannot. */
    bool (*read)(void *context, void *into, uint64_t address, size_t size);
    void (*report)(void *context, const struct syscall_range *range);
    const struct syscall_system *system; /* NULL for a trace: some answers are then less exact */
    void *context;

    /* What the kernel overwrites, kept by syscall_may_write(): lengths, and if a timeout ran. */
    uint32_t kept[SYSCALL_KEPT_LENGTHS];
    unsigned kept_count;

    /* Of the question being answered. */
    int64_t result;
    bool is_before, is_bound;
    unsigned next_kept;
    enum syscall_precision precision;
};
