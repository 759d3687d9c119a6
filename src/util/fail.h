/* fail.h: fill in an ff_error and return its status, in one expression.
 * Needs no library, so the reader can include it. */
#pragma once

#include <footfall/footfall.h>
#include <stdarg.h>
#include <stdio.h>

/* Accepts a NULL `error`. */
__attribute__((format(printf, 2, 3))) static inline void describe_failure(ff_error *error,
                                                                          const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (error)
        vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
}

/* A macro, so that static analysis sees which status comes back. */
#define FAIL(error, status, ...) (describe_failure(error, __VA_ARGS__), (ff_status)(status))
