/* stored.h: what the files of this folder share. */
#pragma once

#include "gdb/target.h"
#include "model/state/state.h"

struct stored {
    struct target base;
    ff_state *state; /* at the stop, in any thread of the image */
    struct history *history;
};

/* motion.c */
bool stored_resume(struct target *base, const struct resume *resume);
void stored_jump(struct target *base, uint64_t position);

/* stand_in.c */
GBytes *make_stand_in(struct target *target, const struct loaded_module *loaded);
