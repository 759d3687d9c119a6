/* calls.h: <footfall/calls.h> for a view, whose selection it obeys. */
#pragma once

#include "model/select.h"

#include <footfall/calls.h>

/* The view is borrowed. */
ff_status call_list_open(const struct view *view, const char *names, const char *where,
                         ff_calls **opened, ff_error *error);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ff_calls, ff_calls_close)
