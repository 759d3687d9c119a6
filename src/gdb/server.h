/* server.h: serve one image of a trace to GDB, as a remote target that can also run backwards. */
#pragma once

#include "model/select.h"

/* Returns when GDB hangs up. The trace must be of level full. */
ff_status gdb_serve(const struct view *view, const ff_image *image, int input, int output,
                    ff_error *error);
