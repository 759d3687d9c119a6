/* event_names.h: the words for events and accesses, in every output that has them. */
#pragma once

extern const char *const access_names[]; /* by ff_access_kind */
extern const char *const event_names[];  /* by ff_event_type */
