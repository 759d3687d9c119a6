/* kept_file.h: find and open the copies of files that a recording holds. */
#pragma once

#include <footfall/footfall.h>

/* The first with that path, or NULL. */
const ff_kept_file *kept_file_named(const ff_trace *trace, const char *path);
/* A new descriptor for a copy in memory, or -1. Accepts NULL. */
int kept_file_open(ff_trace *trace, const ff_kept_file *kept);

/* The name under which a module's separate debug file is installed, and kept. Free with g_free. */
char *debug_file_path(const uint8_t *build_id, size_t size);
