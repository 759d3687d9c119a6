/* usage_lttng.h: fill in and finish a struct usage from a CTF trace. */
#pragma once

#include "analysis/usage/usage.h"
#include "formats/base/foreign.h"

ff_status usage_from_ctf(struct usage *usage, const char *folder, struct foreign_losses *losses,
                         ff_error *error);
