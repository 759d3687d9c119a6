/* findings.h: gather the faults that a checker finds, each once, with stacks and a count. */
#pragma once

#include "model/select.h"
#include "util/text.h"

#include <footfall/findings.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ff_findings, ff_findings_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ff_suppressions, ff_suppressions_free)

/* Refuses a trace that a checker cannot judge: one of a low level, or of a part of the run. */
ff_status findings_need_whole_run(const struct view *view, const char *checker, ff_error *error);
/* Fails if the run has parts that the trace lacks. What was found in the rest still holds. */
ff_status findings_need_complete(const struct view *view, ff_error *error);

ff_findings *findings_new(const struct view *view);

/* A checker. It adds to `findings`, and the caller finishes them. With FF_ERR_UNAVAILABLE it says
 * what it could not check, and what it found in the rest still holds. */
typedef ff_status fault_finder(const struct view *view, const void *options, ff_findings *findings,
                               ff_error *error);

/* For the library: runs a checker from start to finish, and returns as ff_check() does. */
ff_status findings_of_trace(ff_trace *trace, const char *checker, fault_finder *find,
                            const void *options, const ff_suppressions *suppressions,
                            ff_findings **found, ff_error *error);

/* Whatever tells one fault from another cheaply, such as the kind and the code's addresses. */
struct finding_key {
    uint64_t words[4];
};

/* Counts a repeat, if the key has been added before. Ask this before putting a finding in words. */
bool findings_repeat(ff_findings *findings, const struct finding_key *key);
/* Copies the finding, its strings and its frames. A count of 0 means 1. A stack may have only its
 * thread and position, and is then looked up later. `key` may be NULL. A leak gets its message once
 * its totals are known. */
void findings_add(ff_findings *findings, const struct finding_key *key, const ff_finding *finding);

/* Looks up the missing stacks, drops what is suppressed, joins findings of one kind that have the
 * same source lines, and sorts the rest. `suppressions` may be NULL. */
ff_status findings_finish(ff_findings *findings, const ff_suppressions *suppressions,
                          ff_error *error);

/* Fills in an array of ff_stack that have only their thread and position, and sorts it. The caller
 * frees their frames with g_free. */
ff_status stacks_look_up(const struct view *view, GPtrArray *missing, ff_error *error);

/* The stack that places a finding: that of the access, or else of the allocation. */
static inline const ff_stack *finding_main_stack(const ff_finding *finding)
{
    return finding->stack.thread ? &finding->stack : &finding->allocated;
}

static inline bool finding_is_race(const ff_finding *finding)
{
    return finding->kind >= FF_FINDING_RACE;
}

/* "1 byte", "4,096 bytes". */
struct short_text finding_bytes(uint64_t count);
