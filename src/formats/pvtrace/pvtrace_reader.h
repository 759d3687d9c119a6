/* pvtrace_reader.h: a profile from the text that pvtrace's instrumented programs write. */
#pragma once

#include "analysis/profile/profile.h"

/* Reads pvtrace's trace.txt, with names from the program that wrote it. */
ff_status profile_read_pvtrace(const char *path, const char *image, struct profile **profile,
                               ff_error *error);
