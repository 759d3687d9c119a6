/* echo.h: see where an instruction's result only repeats one of its two inputs.
 *
 * That is so for a minimum or maximum, for a choice that is made with masks, and for a sum with
 * zero. Asking the state for each value would be too slow in a loop, so they are compared as a
 * window is filled. */
#pragma once

#include "model/dataflow/dataflow.h"
#include "model/space/moment.h"
#include "model/walk/walk.h"

enum echo_kind { ECHO_NEVER, ECHO_EXTREME, ECHO_MASK, ECHO_SUM };

/* Of an instruction. */
struct echo_plan {
    enum echo_kind kind;
    struct dataflow_span result;
    dataflow_place inputs[2]; /* where they begin, in the table's order */
};

/* Of one time that it ran. Each has a bit for each of the result's first 16 bytes. */
struct echo {
    uint16_t known, equal[2];
};

struct echo_plan echo_plan_of(const struct dataflow_instruction *flow);
/* The step must have its registers and values. */
struct echo echo_of(const struct echo_plan *plan, const struct step *step);

enum { ECHOES_FIRST = 1, ECHOES_SECOND = 2, ECHO_UNKNOWN = 4 };

/* Which inputs some places of the result repeat, as bits. */
unsigned echo_at(const struct echo_plan *plan, struct echo echo, struct span places);
