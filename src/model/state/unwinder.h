/* unwinder.h: the frames of the state's thread, from its registers, its memory and the modules'
 * unwind tables.
 *
 *     for (struct unwinder at = {.state = state}; unwinder_next(&at);)
 *         ...
 */
#pragma once

#include "model/state/state.h"
#include "symbols/unwind.h"

struct unwinder {
    ff_state *state;
    unsigned depth;            /* 1 for the innermost frame */
    struct unwind_frame frame; /* with its frame address, if that can be found */
    const ff_mapping *mapping; /* or NULL */
    uint64_t address;          /* in the instruction that it has got to: rip, or the byte before */
    bool is_signal_frame;      /* it is the code that a handler returns to */
    bool is_outermost;         /* as its table says; else the end may be one of knowledge */
    /* Private from here on. */
    struct unwind_frame caller;
    bool has_caller;
};

bool unwinder_next(struct unwinder *unwinder);

/* For an innermost frame that no table covers, as after a call through a null pointer: the rule
 * that follows from the call or jump that has just led there. */
bool unwind_rule_by_arrival(ff_state *state, struct unwind_rule *rule);
