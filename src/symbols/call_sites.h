/* call_sites.h: what a module's code says about calls, for stacks that were found by unwinding.
 *
 * It makes their frames those that following the run would give: a caller stands at its call, and
 * a function that has left by a tail call is still there. */
#pragma once

#include "symbols/symbolizer.h"

/* For a NAME.cold part, NAME; else the function itself. Static functions can share a name, so
 * `likely`, which may be NULL, comes first. */
const ff_function *symbolizer_whole_function(ff_symbolizer *symbolizer, const ff_mapping *mapping,
                                             const ff_function *part, const ff_function *likely);

/* Appends to an array of ff_frame the frames of the image's caller that `callee` returns to, at
 * `return_address`. Before them come those of the tail calls in between, as far as they are sure.
 */
void symbolizer_append_caller(ff_symbolizer *symbolizer, const ff_image *image,
                              const ff_function *callee, const ff_mapping *mapping,
                              uint64_t return_address, GArray *frames);

/* Whether the function at that address of the file only returns the address of the real one. If
 * the file has changed or gone, that counts among the gaps. */
bool symbolizer_is_resolver(ff_symbolizer *symbolizer, const ff_module *module, uint64_t address);
