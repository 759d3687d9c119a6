/* check.h: find heap errors and leaks. */
#pragma once

#include "analysis/findings/findings.h"

#include <footfall/check.h>

/* Walks the whole trace once, and adds to `findings`; the caller finishes them. With
 * FF_ERR_UNAVAILABLE a part could not be checked, and what was found in the rest still holds. */
ff_status check_heap(const struct view *view, const ff_check_options *options,
                     ff_findings *findings, ff_error *error);
