/* locals.h: the state as a machine, and the variables of its thread's frames.
 *
 *     for (struct locals at = {&machine, {state}}; locals_next_frame(&at);)
 *         ...
 */
#pragma once

#include "model/state/unwinder.h"
#include "model/values/value.h"

/* It holds until the state moves. */
struct machine machine_of_state(ff_state *state);

struct locals {
    const struct machine *machine;
    struct unwinder unwinder;
    const struct scope *scope;
    /* Private from here on. */
    struct piece saved[UNWIND_REGISTERS]; /* where the frame's registers are now */
};

/* Goes outwards to the next frame that has debug information. */
bool locals_next_frame(struct locals *at);

/* 0 if it is not known. */
uint64_t locals_frame_address(const struct locals *at);

/* Of one of the scope's variables. */
void locals_value(const struct locals *at, const struct declaration *variable, struct value *value);
