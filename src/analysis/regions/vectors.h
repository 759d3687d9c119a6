/* vectors.h: basic block vectors: how many instructions of an interval each basic block ran. */
#pragma once

#include "model/select.h"

struct block_vector {
    const uint32_t *numbers; /* of the basic blocks that ran, in rising order */
    size_t length;
    const uint64_t *counts; /* by number. They add up to the interval. */
};

typedef void vector_visitor(void *state, const struct block_vector *vector);

/* Visits each whole interval of the selection. `*rest` gets the instructions after the last. */
ff_status vectors_walk(const struct view *view, uint64_t interval, vector_visitor *visit,
                       void *state, uint64_t *rest, ff_error *error);
