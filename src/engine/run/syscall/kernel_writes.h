/* kernel_writes.h: which of the program's memory a system call wrote. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Call it after the system call. A range that is not `certain` may have been written. */
void kernel_writes(long number, const uint64_t arguments[6], long result,
                   void (*report)(void *context, uint64_t address, uint64_t size, bool certain),
                   void *context);
