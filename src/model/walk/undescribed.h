/* undescribed.h: find the instructions that ran and made accesses which the trace does not hold. */
#pragma once

#include "model/select.h"

struct undescribed {
    ff_instruction instruction;
    const ff_mapping *mapping;
    uint64_t count; /* of times that it ran */
};

/* `*found` is a new array of struct undescribed, by address. Walks only if some block has one. */
ff_status undescribed_find(const struct view *view, GArray **found, ff_error *error);
