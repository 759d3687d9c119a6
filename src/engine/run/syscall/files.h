/* files.h: follow writes to files that reach memory: mapped files, and those of /proc. */
#pragma once

#include "engine/base/thread.h"

/* What must be known of a call's file before it changes. */
struct file_before {
    uint64_t size;
};

/* These go around each attempt at a system call, at every level. */
void files_before(long number, const uint64_t *arguments, struct file_before *before);
void files_after(struct thread *thread, long number, const uint64_t *arguments,
                 const struct file_before *before, long result);

/* Any part of the file may have been written. */
void files_note_written(struct thread *thread, int descriptor);

/* From now on, descriptors may be closed by something that the engine does not see. */
void files_distrust_descriptors(void);

/* The thread whose `mem` file this is, or 0. */
int32_t descriptor_memory_owner(int descriptor);

/* As F_GETFL gives them. Only the access mode and O_DIRECT are sure to be up to date. */
int descriptor_flags(int descriptor);
