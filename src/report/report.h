/* report.h: one HTML page about a trace, which needs no other file and no network. */
#pragma once

#include "analysis/findings/findings.h"
#include "util/writer.h"

#include <jansson.h>

/* When to do what `check` and `races` do, which takes longer than all the rest. */
enum report_checks { CHECKS_IF_SHORT, CHECKS_ALWAYS, CHECKS_NEVER };

struct report_options {
    int checks;                          /* enum report_checks */
    const ff_suppressions *suppressions; /* or NULL */
    const char *const *allocators;       /* as in struct heap_options */
    const char *source_folder;           /* as for source_shelf_new() */
};

/* Adds to the object `root` all that the page shows. The view's `note` is told of a part that had
 * to be left out. */
ff_status report_gather(const struct view *view, const struct report_options *options, json_t *root,
                        ff_error *error);

void report_write_page(struct writer *out, const json_t *data);
