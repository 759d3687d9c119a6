/* ctf_reader.h: read CTF 1.8 traces, through libbabeltrace2. */
#pragma once

#include "formats/base/foreign.h"

/* Reads every CTF trace at or below `folder`: those with no clock one by one, then the others
 * merged by time. */
ff_status ctf_read(const char *folder, foreign_visit *visit, void *data,
                   struct foreign_losses *losses, ff_error *error);
