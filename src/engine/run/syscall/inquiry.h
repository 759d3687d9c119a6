/* inquiry.h: what the table of system calls needs to ask of this process. */
#pragma once

#include "abi/table/syscall_memory.h"

/* After a call, the one who asks must not hold `cache_lock`. */
extern const struct syscall_system inquiry_system;
