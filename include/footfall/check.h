/* check.h: find heap errors and leaks in a recorded run.
 *
 *     ff_check(trace, NULL, &findings, &error);
 *     for (size_t i = 0; (finding = ff_findings_at(findings, i)); i++)
 *         puts(finding->message);
 *     ff_findings_free(findings);
 */
#ifndef FOOTFALL_CHECK_H
#define FOOTFALL_CHECK_H

#include <footfall/findings.h>

#ifdef __cplusplus
extern "C" {
#endif

/* All zero gives the defaults. */
typedef struct {
    const ff_suppressions *suppressions;
    const char *const *allocators; /* each as --allocator takes it; the list ends with NULL */
    bool ignores_leaks;
} ff_check_options;

/* Checks every process of a trace of level replay or full. `options` may be NULL.
 *
 * FF_OK means that the whole run was checked. FF_ERR_UNAVAILABLE says why it could not be: the
 * level, a region, a trace that is not complete, or a program whose allocator is not found. In the
 * last two cases `*findings` still has the faults of the part that was checked; otherwise it is
 * NULL after a failure. */
FF_API ff_status ff_check(ff_trace *trace, const ff_check_options *options, ff_findings **findings,
                          ff_error *error);

#ifdef __cplusplus
}
#endif

#endif
