/* open.h: open a trace that has no path. */
#pragma once

#include <footfall/footfall.h>

/* Takes over the descriptor. `name` is for messages. */
ff_status trace_open_descriptor(int file, const char *name, bool shares_blocks, ff_trace **trace,
                                ff_error *error);
