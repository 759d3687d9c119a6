/* staging.h: files and directories that take their real name only when they are whole. */
#pragma once

#include <footfall/footfall.h>

/* A hidden directory on the same file system as `directory`, to build output in. */
struct staging;

ff_status staging_open(const char *directory, struct staging **staging, ff_error *error);
/* The same for a directory that may not exist yet. Committing makes it. */
ff_status staging_open_directory(const char *directory, struct staging **staging, ff_error *error);

/* Where to write the file that will become DIRECTORY/`name`. `name` may hold slashes. The result
 * lives as long as the staging. */
const char *staging_path(struct staging *staging, const char *name);

/* Moves every file to its real name, replacing what is there, with the permissions of privacy.h.
 * Both free the staging. */
ff_status staging_commit(struct staging *staging, ff_error *error);
void staging_discard(struct staging *staging); /* accepts NULL */

/* Removes what is not yet committed. For a signal handler that then ends the process. */
void staging_remove_all(void);
