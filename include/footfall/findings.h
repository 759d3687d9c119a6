/* findings.h: the faults that ff_check() and ff_races() find, and files that suppress some. */
#ifndef FOOTFALL_FINDINGS_H
#define FOOTFALL_FINDINGS_H

#include <footfall/stacks.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    FF_FINDING_USE_AFTER_FREE,
    FF_FINDING_OVERFLOW, /* at either end */
    FF_FINDING_DOUBLE_FREE,
    FF_FINDING_INVALID_FREE,
    FF_FINDING_MISMATCHED_FREE,
    FF_FINDING_LEAK,
    FF_FINDING_RACE,
    FF_FINDING_POSSIBLE_RACE, /* it may be an atomic access; no reason to fail a build */
} ff_finding_kind;

/* As in JSON: "use-after-free". */
FF_API const char *ff_finding_kind_name(ff_finding_kind kind);

/* One fault, as it first happened. A stack that does not apply has no thread and no frames. */
typedef struct {
    ff_finding_kind kind;
    const char *message;    /* one sentence that says what happened */
    uint64_t count;         /* how often it happened; of a leak, how many blocks */
    uint64_t address, size; /* the bytes accessed; of a leak, the size is that of all its blocks */
    const char *variable;   /* that holds them, or NULL */
    const char *syscall;    /* that accessed them, or NULL */
    const char *routine;    /* the string function that did, such as "memcpy", or NULL */
    /* The heap block that the pointer belongs to, if `allocated` applies. */
    uint64_t block_address, block_size;
    ff_stack stack;   /* the access or the free; of a race, the later access; not for a leak */
    ff_stack earlier; /* the other access of a race */
    ff_stack allocated, freed;
    bool writes, earlier_writes;
} ff_finding;

typedef struct ff_findings ff_findings;

/* Oldest first, with leaks last. Counts from 0 and returns NULL past the last. */
FF_API const ff_finding *ff_findings_at(const ff_findings *findings, size_t index);
/* How many more were suppressed, repeats aside. */
FF_API size_t ff_findings_suppressed(const ff_findings *findings);
/* Free them before their trace is closed. Accepts NULL. */
FF_API void ff_findings_free(ff_findings *findings);

typedef struct ff_suppressions ff_suppressions;

/* Reads files in Valgrind's format; the list ends with NULL. A bad line is FF_ERR_ARGUMENT. */
FF_API ff_status ff_suppressions_read(const char *const *paths, ff_suppressions **suppressions,
                                      ff_error *error);
FF_API void ff_suppressions_free(ff_suppressions *suppressions); /* accepts NULL */

#ifdef __cplusplus
}
#endif

#endif
