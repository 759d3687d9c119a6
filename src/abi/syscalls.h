/* syscalls.h: the names of Linux x86-64 system calls, their arguments, and signals. */
#pragma once

#include "abi/table/syscall_table.h"
#include "util/text.h"

#include <footfall/footfall.h>

/* NULL if the table does not know the number. */
const char *syscall_name(uint64_t number);
/* The same, but "syscall_999" for such a number, and "syscall32_13" for a 32-bit call. */
struct short_text syscall_label(uint64_t number);
/* As syscall_row(), for traces that give a call's name, perhaps from another architecture. */
const struct syscall_row *syscall_row_named(const char *name);

/* The letters of its row. */
const char *syscall_signature(uint64_t number);
unsigned syscall_argument_count(uint64_t number);

/* The recorded text of argument `index` of an FF_EVENT_SYSCALL, or NULL if it has none. */
const char *syscall_path_argument(const ff_event *event, unsigned index);

/* "ENOENT" for a result of -2; NULL if the result is not a failure. */
const char *syscall_error_name(int64_t result);

/* Whether to die of it is to crash. Those that stop a healthy process from outside do not count. */
bool signal_is_crash(int number);

/* "SIGSEGV", or "SIG40" for one without a name. */
struct short_text signal_name(uint64_t number);
