/* fail.h: fill in an ff_error and return its status, in one expression. */
#pragma once

#include <footfall/footfall.h>
#include <glib.h>

/* A macro, so that static analysis sees which status comes back. */
#define FAIL(error, status, ...)                                                                   \
    ((void)g_snprintf((error)->text, sizeof((error)->text), __VA_ARGS__), (ff_status)(status))
