/* ctf_fields.h: turn libbabeltrace2's fields into ours. */
#pragma once

#include <babeltrace2/babeltrace.h>

#include "formats/base/foreign.h"

/* Sets the name and fields of `event`, which then borrows from `message` and `fields`. */
void ctf_convert_event(const bt_message *message, GArray *fields, struct foreign_event *event);

/* Adds the trace's `env` block as one struct, which borrows from the trace. */
void ctf_convert_environment(const bt_trace *trace, GArray *fields);
