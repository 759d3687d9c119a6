/* optimize.h: make a list of operations complete, and as short as it can be. */
#pragma once

#include "analysis/check/program.h"

/* So far, `ops` write each temporary slot once, and no register. `results` has the slot that each
 * register must get its tag from, and the temporary slots from `unused` on are free. */
void ops_finish(GArray *ops, uint16_t results[REGISTER_SLOTS], uint16_t unused, bool scans);
