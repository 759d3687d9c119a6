/* support.h: what the engine has in place of a C library's locks, heap and abort. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct lock {
    uint32_t state;
};

void lock_acquire(struct lock *lock);
void lock_release(struct lock *lock);
/* If set, it is called when a lock has not been released for some seconds. */
extern void (*lock_is_stuck)(void);

/* Zeroed, readable and writable; NULL on failure. */
void *map_memory(size_t size);
/* The same, but ends the process on failure. */
void *must_map_memory(size_t size);

/* Says why on standard error, and ends the process with the status of a failed `record`. */
_Noreturn void engine_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For a process that has no standard error. */
void engine_report_failures_to(void (*report)(const char *text));

/* ---- guest.c ---- */

/* The program's memory may be unmapped at any time. These return false if it is. */
bool guest_read(void *into, uint64_t address, size_t size);
/* The same, as a callback. */
bool guest_read_for(void *context, void *into, uint64_t address, size_t size);
bool guest_write(uint64_t address, const void *from, size_t size);
/* Also false if it does not fit. `into` is always left terminated. */
bool guest_read_string(char *into, uint64_t address, size_t capacity);
