/* kept.h: put a copy of a program or library into the trace, once for all processes. */
#pragma once

#include "engine/base/thread.h"

/* Logs that a private mapping holds this part of an open file, which the trace then keeps whole,
 * debug information included. False if it is no ELF file. Needs the turn. */
bool kept_log_mapping(struct thread *thread, uint64_t address, uint64_t size, int file,
                      uint64_t offset, const char *path);
