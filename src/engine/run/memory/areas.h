/* areas.h: the program's address space as it stands, without the engine's own memory.
 *
 * Callers hold `cache_lock`. */
#pragma once

#include "engine/base/thread.h"

#include <sys/mman.h>

/* A file or a piece of shared memory. All zero if it has no known name. */
struct object {
    uint64_t device, inode;
};

enum area_kind {
    AREA_ANONYMOUS,
    AREA_FILE,   /* a private copy of a regular file */
    AREA_DEVICE, /* a private mapping of anything else, which the engine must not read */
    AREA_SHARED,
};

enum {
    AREA_WRITABLE = 1,
    AREA_WIPED_ON_FORK = 2,
    AREA_OMITTED_ON_FORK = 4,
    AREA_DOUBTED_ON_FORK = 8, /* advice about forks failed half way */
    AREA_READABLE = 16,
    AREA_ON_DEMAND = 32, /* see supply.h */
};

struct area {
    uint64_t start, end;
    struct object object;
    uint64_t offset; /* of `start`, in the object */
    uint8_t kind, flags;
};

static inline unsigned area_flags_of(uint64_t protection)
{
    return (protection & PROT_WRITE ? AREA_WRITABLE : 0) |
           (protection & (PROT_READ | PROT_WRITE | PROT_EXEC) ? AREA_READABLE : 0);
}

void areas_set(struct area area);
void areas_remove(uint64_t start, uint64_t end);
void areas_change_flags(uint64_t start, uint64_t end, unsigned cleared, unsigned set);

/* The first area that overlaps the range, cut down to it. False if there is none. */
bool areas_find(uint64_t start, uint64_t end, struct area *part);

/* The body may change the areas. */
#define FOR_AREAS(part, from, to)                                                                  \
    for (struct area part = {.end = (from)}; areas_find((part).end, to, &(part));)

bool areas_are_writable(uint64_t start, uint64_t end);

/* Set once the program may have memory that is in no area. */
extern bool areas_are_incomplete;

static inline bool is_same_object(struct object a, struct object b)
{
    return a.device == b.device && a.inode == b.inode;
}

static inline uint64_t area_size(const struct area *area)
{
    return area->end - area->start;
}
