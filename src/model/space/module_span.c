/* module_span.c: where a module was loaded, worked out from its executable mappings alone. */
#include "model/space/module_span.h"

#include <glib.h>

/* Some linkers put code a page further on in memory than in the file. All choose a round base. */
enum { FIXED_BASE_ALIGNMENT = 1 << 16 };

uint64_t mapping_base(const ff_mapping *mapping)
{
    if (mapping->bias)
        return mapping->bias;
    return (mapping->start - mapping->file_offset) & ~(uint64_t)(FIXED_BASE_ALIGNMENT - 1);
}

uint64_t *module_spans_new(const ff_trace *trace)
{
    uint32_t count = 0;
    while (ff_trace_module(trace, count))
        count++;
    uint64_t *spans = g_new0(uint64_t, count + 1); /* never NULL */
    const ff_mapping *mapping;
    for (uint32_t i = 0; (mapping = ff_trace_mapping(trace, i)); i++) {
        uint64_t *span = &spans[mapping->module->index];
        *span = MAX(*span, mapping->end - mapping_base(mapping));
    }
    return spans;
}
