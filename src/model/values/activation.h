/* activation.h: a function's frame on a machine, and the values that its locations name. */
#pragma once

#include "model/values/value.h"

struct activation {
    const struct machine *machine;
    uint64_t bias;
    const struct scope *scope; /* or NULL */
    uint64_t frame_address;    /* the stack pointer before the call; 0 if it is not known */
    bool is_at_entry;
    const ff_mapping *mapping; /* or NULL */
    uint64_t address;          /* within the instruction that it has got to */
    /* Of an outer frame, where each of its general registers is now; else NULL. */
    const struct piece *saved;
};

/* ---- activation.c ---- */

bool activation_innermost(const struct machine *machine, struct activation *activation);
/* The caller borrows `saved`. It may take the callee's place, and its `saved` too. */
bool activation_caller(const struct activation *callee, struct piece saved[UNWIND_REGISTERS],
                       struct activation *caller);

struct piece activation_register(const struct activation *activation, uint64_t number);
/* The first `size` bytes of a piece, which may be at most 8. */
bool activation_read(const struct activation *activation, struct piece piece, size_t size,
                     uint64_t *number);

/* ---- location.c ---- */

void value_at_location(const struct activation *activation, struct location location,
                       const struct type *type, struct value *value);
