/* races.h: find the data races of a recorded run.
 *
 * A race is a pair of accesses to the same bytes by two threads, at least one of them a write, that
 * nothing orders. Threads are ordered by what the machine shows (locked instructions, futexes,
 * starts and ends of threads, pipes and sockets), and by the atomics that debug information shows.
 */
#ifndef FOOTFALL_RACES_H
#define FOOTFALL_RACES_H

#include <footfall/findings.h>

#ifdef __cplusplus
extern "C" {
#endif

/* All zero gives the defaults. */
typedef struct {
    const ff_suppressions *suppressions;
    const char *const *allocators; /* each as --allocator takes it; the list ends with NULL */
} ff_races_options;

/* Checks every process of a trace of level replay or full. `options` may be NULL.
 *
 * FF_OK means that the whole run was checked. FF_ERR_UNAVAILABLE says why it could not be: the
 * level, a region, or a trace that is not complete. In the last case `*findings` still has the
 * races of the part that was checked; otherwise it is NULL after a failure. */
FF_API ff_status ff_races(ff_trace *trace, const ff_races_options *options, ff_findings **findings,
                          ff_error *error);

#ifdef __cplusplus
}
#endif

#endif
