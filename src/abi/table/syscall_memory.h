/* syscall_memory.h: which memory a system call reads, may write, and did write.
 *
 * Padding inside a structure that the kernel fills counts as written. What a call does to
 * mappings, or to memory through a file, is not described here. */
#pragma once

#include "abi/table/syscall_table.h"

/* Before the call: reports the plain buffers and iovecs that its arguments offer it to read. */
void syscall_reads(struct syscall_inquiry *inquiry);

/* Before the call: reports all that it may write. False if that is not known. */
bool syscall_may_write(struct syscall_inquiry *inquiry);

/* After the call: reports what it wrote. The answer can be more exact if the same inquiry went
 * through syscall_may_write(). `result` is FF_SYSCALL_RESTARTED if it will be started again. */
enum syscall_precision syscall_wrote(struct syscall_inquiry *inquiry, int64_t result);
