/* races.h: find the data races of a whole run. */
#pragma once

#include "analysis/findings/findings.h"

#include <footfall/races.h>

/* The view must have passed findings_need_whole_run(). Its options are an ff_races_options. */
fault_finder races_find;
