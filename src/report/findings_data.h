/* findings_data.h: the part of the page's data on crashes, heap errors and races. */
#pragma once

#include "report/report.h"

/* Sets the members `findings` and `verdicts`. */
ff_status add_findings(const struct view *view, const struct report_options *options, json_t *root,
                       ff_error *error);
