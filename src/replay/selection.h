/* selection.h: which of a recording's code --function and --module select. */
#pragma once

#include "record/recorder.h"

struct code_selection {
    ff_trace *trace;
    struct recorder *recorder;
    GHashTable *entry_points; /* by module: a GArray of them, as in its file */
    GHashTable *starts;       /* likewise, of all functions */
};

/* As the recorder would answer a live engine. */
void selection_reply(struct code_selection *selection, const ff_mapping *mapping,
                     struct mapping_reply *reply);
void selection_free(struct code_selection *selection);
