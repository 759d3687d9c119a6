/* sharing.h: the cache lines that threads fight over.
 *
 * In a recording threads take turns, so how often a line really moved says little. What counts is
 * how often it could: a *conflict* is a pair of accesses by two threads, one of them a write, that
 * could have come right after each other. Each access is in at most one such pair. */
#pragma once

#include "model/select.h"

#include <footfall/stacks.h>

enum { SHARING_LINE_SIZE = 64, SHARING_LEAST_CONFLICTS = 100 };

struct sharing_field {
    const char *name; /* "stats.hits"; in the heap "node->next", or else "block+8" */
    uint64_t address, size, reads, writes;
};

/* The instructions of one source line. */
struct sharing_code {
    uint64_t accesses;
    ff_stack stack; /* of one of them */
};

/* One thread's part in the fight. The arrays have the most used few, in order. */
struct sharing_side {
    const ff_thread *thread;
    uint64_t reads, writes;
    GArray *fields; /* of struct sharing_field */
    GArray *code;   /* of struct sharing_code */
};

struct sharing_line {
    uint64_t address; /* for the first side */
    const char *name; /* of the variables or the blocks in it that the fight is over */
    uint64_t conflicts;
    uint64_t true_conflicts; /* those over the same bytes */
    GArray *sides;           /* of struct sharing_side, the busiest first */
    size_t thread_count;     /* of which only the first few are sides */
    ff_stack allocated;      /* of its first heap block; no thread if none */
};

static inline bool sharing_is_false(const struct sharing_line *line)
{
    return line->true_conflicts < line->conflicts - line->true_conflicts;
}

struct sharing {
    GArray *lines;  /* of struct sharing_line, the worst first */
    size_t omitted; /* how many more there are, at least */
    /* Private from here on. */
    GPtrArray *owned; /* texts and frames */
};

/* The `most` worst lines of the whole trace, which must have level memory or more. */
ff_status sharing_find(const struct view *view, size_t most, struct sharing **sharing,
                       ff_error *error);
void sharing_free(struct sharing *sharing); /* accepts NULL */
typedef struct sharing sharing_t;           /* for g_autoptr */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sharing_t, sharing_free)
