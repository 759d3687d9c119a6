/* proc_self.h: make /proc/self describe the program and not the engine. */
#pragma once

#include "engine/base/thread.h"

/* Whether it is this process's `exe` link, in any usual spelling. */
bool proc_self_names_executable(const struct thread *thread, const char *path);

/* The answer of readlink for that link. */
long proc_self_read_link(uint64_t buffer, int size);
