/* module_span.h: where a module was loaded, worked out from its executable mappings alone. */
#pragma once

#include <footfall/footfall.h>

/* The run-time address of the module's first byte. */
uint64_t mapping_base(const ff_mapping *mapping);

/* By module index: the bytes from its base to the end of its code. Free with g_free. */
uint64_t *module_spans_new(const ff_trace *trace);
