/* mapped_file.h: bytes from files on disk, where those are provably the files that were mapped. */
#pragma once

#include "model/space/modules.h"

/* Each reads the start of a span of at most a page, and returns how many bytes it knows. */

/* What a private mapping of a file began with. `span` lies within the change. */
size_t mapped_file_read(const struct spaces *spaces, const struct map_change *change,
                        struct span span, uint8_t *bytes);

/* A module's code and constants, which need no search and outlast gaps in the recording. The spot
 * has one origin. */
size_t mapped_file_read_constant(const struct spaces *spaces, const struct modules *modules,
                                 struct spot spot, uint8_t *bytes);
