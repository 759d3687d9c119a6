/* privacy.h: keep what is made from a trace no more readable than that trace.
 *
 * An export holds the program's input, memory and arguments, as the trace does. Every file and
 * folder that staging.h gives a name passes through here first. */
#pragma once

#include <stdbool.h>

/* Outputs may be as open as this file is, and as any named before it. Until one is named they are
 * their owner's alone. */
void privacy_add_source(const char *path);

/* Takes from a new file or folder each permission that the sources withhold. It adds none, so the
 * umask still counts. False, with errno set, if the file stays more open than that. */
bool privacy_restrict(const char *path);
