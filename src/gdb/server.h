/* server.h: serve one image of a trace to GDB, as a remote target that can also run backwards. */
#pragma once

#include "gdb/target.h"

/* Returns when GDB hangs up. Closes the target. */
ff_status gdb_serve(struct target *target, int input, int output, ff_error *error);
