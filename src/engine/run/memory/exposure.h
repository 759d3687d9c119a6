/* exposure.h: find code that can be changed through a descriptor, whatever its protection.
 *
 * That is code from a file that is open for writing, and all code of a process whose `mem` file is.
 * A descriptor can be copied, passed on and written in many ways, so it is the opening that counts.
 * From then on such code is checked like writable code, in whichever process of the tree runs it.
 */
#pragma once

#include "engine/base/thread.h"

#include <sys/stat.h>

/* Whether a file that has just been mapped as code is exposed already. Needs `cache_lock`. */
bool exposure_note_code(int file, const struct stat *facts, uint64_t start, uint64_t end);
/* False if no process of the tree has ever run code from it. */
bool exposure_may_be_code(const struct stat *facts);

/* After the program has opened a file for writing. */
void exposure_note_writer(struct thread *thread, int file);
/* Acts on the openings since the last call. */
void exposure_catch_up(struct thread *thread);
