/* ctf_metadata.h: the two kinds of metadata file that libbabeltrace2 cannot be given as they are.
 *
 * It never stops reading one whose last packet is cut short. And it drops what follows a zero byte
 * in text, which is how GDB declares a register block. So a trace of GDB's gets a stand-in: the
 * same streams, under metadata that declares plain bytes. */
#pragma once

#include "util/staging.h"

ff_status ctf_metadata_check(const char *folder, ff_error *error);

/* For a trace of GDB's, sets `*stand_in` to a new name of a folder that lasts until `*staging` is
 * discarded. For others, sets both to NULL. */
ff_status ctf_metadata_stand_in(const char *folder, struct staging **staging, char **stand_in,
                                ff_error *error);
