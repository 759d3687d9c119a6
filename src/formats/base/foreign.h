/* foreign.h: an event of another tracer, as every reader of such files gives it. */
#pragma once

#include <footfall/footfall.h>

#include "formats/base/field.h"

/* The four fields are structs, perhaps with no members. */
struct foreign_event {
    const char *name;
    bool timed;
    int64_t time; /* nanoseconds from the clock's origin, which is 1970 for LTTng */
    bool from_gdb;
    const char *target_description; /* GDB's XML, which only a tfile can have; else NULL */
    const struct field *environment, *packet, *context, *payload;
};

/* The event lives for the call. Returning false ends the reading early, without error. */
typedef bool foreign_visit(const struct foreign_event *event, void *data);

/* What the tracer itself says it dropped. A gap of unstated size counts as 1. */
struct foreign_losses {
    uint64_t events, packets;
};
