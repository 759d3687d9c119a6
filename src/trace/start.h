/* start.h: how a trace was recorded, beyond its summary. */
#pragma once

#include "abi/cpu_features.h"

#include <footfall/footfall.h>

enum region_marks { MARKS_IF_PRESENT, MARKS_OBEY, MARKS_IGNORE };

/* The part of a run to record. All zero is the whole. */
struct region {
    const char *function, *module; /* NULL for any */
    uint64_t skip;
    uint64_t length; /* 0 for no limit */
    enum region_marks marks;
};

static inline bool region_has_options(const struct region *region)
{
    return region->function || region->module || region->skip || region->length ||
           region->marks == MARKS_OBEY;
}

enum inputs_kind {
    INPUTS_NONE,
    INPUTS_ALONE,       /* level replay */
    INPUTS_BESIDE_RUNS, /* level full too, from the same run, so that tests can compare the two */
};

struct recording {
    enum inputs_kind inputs;
    struct cpu_model cpu; /* as the program saw it */
    struct region region; /* that readers are to see */
};
