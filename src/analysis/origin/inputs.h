/* inputs.h: what one executed instruction made some bytes from. */
#pragma once

#include "analysis/origin/window.h"

enum { MOST_INPUTS = 8 };

struct datum_list {
    struct datum items[MOST_INPUTS];
    unsigned count;
};

struct inputs {
    enum dataflow_kind kind; /* the highest among the bytes */
    bool is_sum;
    struct datum written;   /* those of the bytes that it wrote, just after it */
    struct datum_list data; /* just before it. With SOURCE_CHOICE, only one of them was used. */
    struct datum_list kept; /* in memory, those that it left alone */
};

/* A datum in memory must overlap what the instance stored. With `is_quick`, nothing is asked of the
 * state, so that more is SOURCE_CHOICE. */
void inputs_find(const struct window *window, const struct instance *instance,
                 const struct datum *datum, bool is_quick, struct inputs *inputs);
