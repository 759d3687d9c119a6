/* diff.h: where two runs of a program part. */
#pragma once

#include "analysis/diff/difference.h"

/* The views may select a function, and nothing else. On success, unref `differences`. */
ff_status diff_traces(const struct view *first, const struct view *second,
                      struct diff_result *result, ff_error *error);
