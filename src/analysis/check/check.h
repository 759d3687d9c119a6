/* check.h: find heap errors and leaks. */
#pragma once

#include "analysis/findings/findings.h"

#include <footfall/check.h>

/* Walks the whole trace once. Its options are an ff_check_options. */
fault_finder check_heap;
