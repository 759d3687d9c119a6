/* target.h: the target over a recording, which it runs again. */
#pragma once

#include "gdb/target.h"

/* For a recording that is all replayed. Others are expanded, and served as stored traces. */

/* `budget` is the memory that checkpoints may take, in bytes. */
ff_status replayed_target_open(const struct view *view, const ff_image *image, uint64_t budget,
                               struct target **target, ff_error *error);
