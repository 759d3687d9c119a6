/* foreign.h: read the events of other tracers' files: CTF 1.8 and GDB's tfile. */
#pragma once

#include <footfall/footfall.h>

#include "formats/field.h"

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

/* Reads every CTF trace at or below `folder`: those with no clock one by one, then the others
 * merged by time. */
ff_status ctf_read(const char *folder, foreign_visit *visit, void *data,
                   struct foreign_losses *losses, ff_error *error);

bool is_tfile(const char *path);

/* Gives the events that GDB's CTF would hold for the same frames. */
ff_status tfile_read(const char *path, foreign_visit *visit, void *data, ff_error *error);
