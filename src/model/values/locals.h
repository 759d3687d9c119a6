/* locals.h: the state as a machine, and the variables of its thread's frames.
 *
 *     for (struct locals at = {.machine = &machine}; locals_next_frame(&at);)
 *         ...
 */
#pragma once

#include "model/state/state.h"
#include "model/values/activation.h"

/* It holds until the state moves. */
struct machine machine_of_state(ff_state *state);

struct locals {
    const struct machine *machine;
    struct activation frame;
    /* Private from here on. */
    unsigned depth;
    struct piece saved[UNWIND_REGISTERS];
};

/* Goes outwards to the next frame that has a scope. */
bool locals_next_frame(struct locals *at);

/* Of one of the scope's variables. */
void locals_value(const struct activation *frame, const struct declaration *variable,
                  struct value *value);
