/* lookup.h: what a name means at the state's position.
 *
 * The program's own code comes before the system's libraries, whose frames are often innermost and
 * whose private names are common words. Within each, the order is C's: the innermost function's
 * locals, then globals, and only then the locals of its callers. */
#pragma once

#include "model/values/expression.h"
#include "model/values/locals.h"

/* Set it up with lookup_start(). It holds until the state moves. */
struct lookup {
    struct environment environment;
    /* The first variable that was found: a global with its life, or a local with its frame. */
    bool has_found;
    ff_range global;
    ff_status life_status; /* FF_ERR_UNAVAILABLE outside that life */
    ff_error life_error;
    struct span frame; /* from the bottom of its red zone up to its return address */
    /* Private from here on. */
    ff_state *state;
    struct machine machine;
};

void lookup_start(struct lookup *lookup, ff_state *state);

/* Whether a local of the program's own has the name of symbols that are not declared by it. */
bool lookup_prefers_local(struct lookup *lookup, const struct variable *variable);

/* The type of the only candidate, or NULL. */
const struct type *lookup_symbol_type(ff_symbolizer *symbols, const GArray *candidates);
