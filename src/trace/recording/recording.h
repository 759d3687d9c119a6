/* recording.h: what a trace of level replay holds besides events, for the code that replays it. */
#pragma once

#include "trace/buffer.h"
#include "trace/start.h"

const struct recording *trace_recording(const ff_trace *trace);

/* Whether it is a recording whose readers see just what its replayers run, at the same positions.
 */
bool trace_is_all_replayed(const ff_trace *trace);

/* All that the log has, whatever region readers see. */
uint64_t trace_logged_instructions(const ff_trace *trace);

/* The image that an image's address space began with. */
const ff_image *trace_space_of(const ff_image *image);
/* The mapping at whose addresses the trace has this one's blocks. */
const ff_mapping *trace_original_of(const ff_mapping *mapping);
/* The order of the first slice of a space that is stored instead of replayed, or UINT64_MAX. */
uint64_t trace_fallback_order(const ff_image *space);

/* Replaces the contents of `into` with one piece of a kept file. */
ff_status trace_read_kept(ff_trace *trace, uint64_t id, uint64_t piece, struct buffer *into,
                          ff_error *error);

/* Hands over each record, whole, that an expansion takes over as it is: the tables, and what was
 * stored after a fallback. `blocks` gets the count of blocks among them. */
ff_status trace_copy_stored_records(ff_trace *trace, uint32_t *blocks,
                                    void (*take)(void *context, const struct buffer *record,
                                                 uint64_t instructions),
                                    void *context, ff_error *error);
