/* ctf_directory.h: make way for a CTF export without touching anyone else's files.
 *
 * Readers take every visible file in a trace's directory for a stream, so an export can share it
 * neither with other files nor with the streams of an earlier export. */
#pragma once

#include <footfall/footfall.h>
#include <glib.h>

/* Up to `size` bytes; none unless it is a regular file that can be read. */
GString *file_start(const char *path, size_t size);

/* Accepts a path that is free, an empty directory, or an earlier export. */
ff_status ctf_directory_check(const char *path, ff_error *error);

/* Removes the metadata and streams of an earlier export, and nothing else. */
void ctf_directory_clear(const char *path);
