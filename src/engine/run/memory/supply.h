/* supply.h: see to it that a replay has the bytes of every area. Nothing here acts unless inputs
 * are logged.
 *
 * Anonymous memory needs nothing. Programs and libraries are kept in the trace. Memory that can
 * change from outside gets a shadow, and so does a data file that is mapped for reading, of which
 * only the pages that are used are then logged. Other private mappings are copied and logged. */
#pragma once

#include "engine/run/memory/areas.h"

/* For an area whose bytes are new. `file` is open on its file, or -1. Needs `cache_lock`. */
void supply_area(struct thread *thread, const struct area *area, int file, const char *path);
/* Whether an area's bytes reach a replay only as the program uses them. */
bool supply_is_on_demand(const struct area *area);

/* Puts the real mappings back where a system call is about to change them. */
void supply_before_call(struct thread *thread, long number, const uint64_t *arguments);
void supply_lift_shadows(uint64_t start, uint64_t end);
/* Before the program runs: gives a shadow to each area that lacks one. */
void supply_lower_shadows(struct thread *thread);

/* Before any other memory is logged. */
void supply_log_stack(struct thread *thread, uint64_t end);
