/* procfs.h: read /proc, and make it describe programs and not the engine. */
#pragma once

#include "engine/base/thread.h"

#include <sys/stat.h>

/* Opens /proc/ID, for use as `folder` below. Negative on failure. */
int procfs_open(int32_t id);
/* As much of the entry as fits, with a zero after it. Returns its size. */
size_t procfs_read(int folder, const char *entry, char *text, size_t capacity);
bool procfs_runs_engine(int folder);
/* False, with an empty path, if no file is mapped there. */
bool procfs_file_at(int folder, uint64_t address, char path[PATH_MAX]);

/* If `path` is the `exe` link of a process under the engine, gives what it should lead to. */
bool procfs_resolve_executable(const struct thread *thread, int directory, const char *path,
                               char target[PATH_MAX]);
/* Whether a process under the engine has this file as its program. */
bool procfs_is_running(const struct stat *file);
