/* contest.h: the exact account of one cache line: who used which bytes, and the conflicts. */
#pragma once

#include "analysis/sharing/sharing.h"
#include "analysis/threads/order.h"
#include "model/heap/heap.h"

struct instruction_use {
    const ff_block *block; /* an `original` */
    unsigned index;
    uint64_t accesses, position; /* of the first */
};

/* Accesses are paired twice over: with any in the line, and only with those to the same bytes. The
 * second is what padding would leave. */
enum pairing { PAIR_IN_LINE, PAIR_IN_BYTES, PAIRINGS };

/* Accesses that are in no pair yet, and still could be. Both are by whether they write. */
struct unpaired {
    uint64_t offsets[2]; /* a bit for each that has some */
    uint64_t counts[2][SHARING_LINE_SIZE];
};

/* A thread's accesses, by the offset that they begin at, and by whether they write. */
struct party {
    const ff_thread *thread;
    uint64_t address; /* of the line, in its process */
    epoch latest;
    bool has_written, has_fought;
    uint64_t accesses[SHARING_LINE_SIZE][2];
    uint8_t sizes[SHARING_LINE_SIZE];      /* the largest */
    uint64_t positions[SHARING_LINE_SIZE]; /* of the first */
    GArray *instructions;                  /* of struct instruction_use */
    struct unpaired unpaired[PAIRINGS];
};

struct contest {
    GPtrArray *parties;
    struct party *holder; /* the last to use it */
    uint64_t conflicts[PAIRINGS];
    uint64_t position; /* at which it reached SHARING_LEAST_CONFLICTS, or 0 */
    GArray *blocks;    /* of the struct heap_block that overlapped it then */
};

struct contest *contest_new(void);
void contest_free(struct contest *contest);

static inline uint64_t contest_conflicts(const struct contest *contest)
{
    return contest->conflicts[PAIR_IN_LINE];
}

/* The access is cut off at the end of the line. */
void contest_add(struct contest *contest, const struct runner *runner, epoch when,
                 const ff_block *block, const ff_access *access);
/* Accesses that begin at these offsets were to memory that has been freed. */
void contest_forget(struct contest *contest, unsigned start, unsigned end);

/* describe.c: names, sorts and cuts down contests, which are in order, the worst first. */
struct spaces;
ff_status contests_describe(struct spaces *spaces, const GPtrArray *contests,
                            struct sharing *sharing, ff_error *error);
