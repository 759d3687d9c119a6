/* races.h: the data races of a run.
 *
 * A race is a pair of accesses to the same bytes by two threads, at least one of them a write, that
 * nothing orders. Threads are ordered by what the machine shows (locked instructions, futexes,
 * starts and ends of threads, pipes and sockets), and by the atomics that debug information shows.
 *
 *     ff_races_find(symbolizer, &races, &error);
 *     for (size_t i = 0; (race = ff_races_at(races, i)); i++)
 *         puts(race->message);
 *     ff_races_free(races);
 */
#ifndef FOOTFALL_RACES_H
#define FOOTFALL_RACES_H

#include <footfall/symbols.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    FF_RACE_READ,
    FF_RACE_WRITE,
    FF_RACE_FREE, /* of the heap block, which counts as a write to all of it */
} ff_race_action;

typedef struct {
    const ff_thread *thread;
    uint64_t position; /* of the instruction, which may be a system call */
    ff_race_action action;
    const ff_frame *frames; /* its stack, innermost first */
    size_t frame_count;
} ff_race_access;

/* The first race between two places in the code. It stands for all those between them. */
typedef struct {
    ff_race_access first, second; /* in the order that they ran */
    uint64_t address;             /* of a byte that both touched, as the second addressed it */
    const char *name;             /* of what lies there: "totals[3]", or "" if that is not known */
    const char *message;          /* the race in one sentence */
    uint64_t count;
    /* One thread polled a word that the other stored, in code without debug information. That is
     * also what an atomic flag looks like. */
    bool is_only_possible;
    const ff_frame *allocated; /* the stack that allocated the heap block, if it is one */
    size_t allocated_count;
} ff_race;

typedef struct ff_races ff_races;

/* Checks the symbolizer's whole trace. FF_ERR_UNAVAILABLE if that cannot be done: the trace is not
 * of level replay or full, or holds only a part of the run. Free the races before the symbolizer.
 */
FF_API ff_status ff_races_find(ff_symbolizer *symbolizer, ff_races **races, ff_error *error);
/* Oldest first. Counts from 0 and returns NULL past the last. */
FF_API const ff_race *ff_races_at(const ff_races *races, size_t index);
FF_API void ff_races_free(ff_races *races); /* accepts NULL */

#ifdef __cplusplus
}
#endif

#endif
