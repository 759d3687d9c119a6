/* unwind_table.h: an .eh_frame section for a module whose file has changed. */
#pragma once

#include "model/state/state.h"

/* `*address` is where the table must be taken to lie. */
GByteArray *unwind_table_new(ff_state *state, const struct loaded_module *loaded,
                             uint64_t *address);

/* observed_frames.c: for a module whose own table the trace does not hold. It decodes the whole
 * trace. `table` is empty at first, and may lie anywhere. */
void unwind_table_observe(ff_state *state, const struct loaded_module *loaded, GByteArray *table);
