/* file_names.h: what /proc tells of an open file, however it was opened. */
#pragma once

#include "engine/base/thread.h"

#include <sys/stat.h>

/* False, with an empty path, without /proc. */
bool path_of_file(int file, char path[PATH_MAX]);

/* The ID of a file that is /proc/ID/ENTRY or /proc/PID/task/ID/ENTRY, else 0. */
int32_t owner_in_proc(int file, const struct stat *facts, const char *entry);
