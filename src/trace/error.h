/* error.h: fill in an ff_error. */
#pragma once

#include <footfall/footfall.h>

/* Returns `status`. Accepts a NULL `error`. */
ff_status trace_fail(ff_error *error, ff_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

static inline ff_status trace_out_of_memory(ff_error *error)
{
    trace_fail(error, FF_ERR_NOMEM, "out of memory");
    return FF_ERR_NOMEM;
}
