/* read_everything.h: put a file that may hold anything through the whole reader API. */
#pragma once

#include <footfall/footfall.h>

/* Opens bytes as a trace, through a file that has no name. */
ff_status open_bytes(const void *data, size_t size, ff_trace **trace, ff_error *error);
ff_status open_bytes_shared(const void *data, size_t size, ff_trace **trace, ff_error *error);

/* Touches all that the reader hands out, so that a sanitizer sees it, and aborts if that breaks a
 * promise of footfall.h. Returns what opening or else verifying came to. */
ff_status read_everything(const void *data, size_t size, ff_error *error);
