/* target.h: the target over a stored trace of level full. */
#pragma once

#include "gdb/target.h"

ff_status stored_target_open(const struct view *view, const ff_image *image, struct target **target,
                             ff_error *error);
