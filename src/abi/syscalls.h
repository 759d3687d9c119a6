/* syscalls.h: the names of Linux x86-64 system calls, their arguments, and signals. */
#pragma once

#include "util/text.h"

#include <footfall/footfall.h>

/* NULL if the kernel headers that footfall was built with do not know the number. */
const char *syscall_name(uint64_t number);
/* The same, but "syscall_999" for such a number. */
struct short_text syscall_label(uint64_t number);
/* Every number with a name is below this. */
uint64_t syscall_limit(void);

/* One letter for each argument: `d` an int, `f` a descriptor, `l` a long, `u` a size, `x` flags or
 * an address, `o` a mode, `p` a path. Six of `x` if they are not known. */
const char *syscall_signature(uint64_t number);
unsigned syscall_argument_count(uint64_t number);

/* The recorded text of argument `index` of an FF_EVENT_SYSCALL, or NULL if it has none. */
const char *syscall_path_argument(const ff_event *event, unsigned index);

/* "ENOENT" for a result of -2; NULL if the result is not a failure. */
const char *syscall_error_name(int64_t result);

/* "SIGSEGV", or "SIG40" for one without a name. */
struct short_text signal_name(uint64_t number);
