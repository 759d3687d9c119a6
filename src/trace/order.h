/* order.h: the trace's one order: slices by their order numbers, and positions along them. */
#pragma once

#include <footfall/footfall.h>

/* Moves `*position` to the first instruction from there on, or to the last before it, of a thread
 * or, if that is NULL, of an address space or, if that is NULL too, of the trace. Decodes nothing.
 */
bool trace_find_instruction(const ff_trace *trace, const ff_image *space, const ff_thread *thread,
                            bool is_backward, uint64_t *position, const ff_thread **runner);
