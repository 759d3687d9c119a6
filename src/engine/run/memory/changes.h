/* changes.h: find what a system call changed, by comparing the program's memory with a copy.
 *
 * This needs no privilege, descriptor or child, so the program cannot see it. It misses a byte that
 * is written with the value it had, and it cannot tell the call's work from another thread's. The
 * caller holds no lock. */
#pragma once

#include "engine/base/thread.h"

struct changes {
    struct watched_area *areas; /* the start of one mapping, which holds all that follows */
    size_t area_count, size;
    uint8_t *was_resident; /* a byte for each page */
    uint8_t *copies;       /* of the resident pages */
    size_t copies_size;
};

/* False if the program has more than `most_bytes` in use, or memory that is not known. */
bool changes_watch(struct changes *changes, uint64_t most_bytes);

/* Reports ranges that hold every change since then, and ends the watch. Shared memory and devices
 * are not compared: those that are writable are reported whole, with `is_readable` false. */
void changes_report(struct changes *changes,
                    void (*report)(void *context, uint64_t address, uint64_t size,
                                   bool is_readable),
                    void *context);
/* Ends the watch without that. */
void changes_abandon(struct changes *changes);
