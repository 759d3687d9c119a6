/* unwind_table.h: an .eh_frame section for a module whose file has changed. */
#pragma once

#include "model/state/state.h"

/* `*address` is where the table must be taken to lie. */
GByteArray *unwind_table_new(ff_state *state, const struct loaded_module *loaded,
                             uint64_t *address);
