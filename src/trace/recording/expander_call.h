/* expander_call.h: how the library runs the expander, the program that replays a recording.
 *
 * It is a process of its own, since it forks, waits for children and shares memory with a
 * stranger's code, none of which a library may do to its user.
 *
 *     footfall-expander NAME LEVEL SKIP LENGTH
 *
 * NAME is the recording's, for messages. LEVEL is an ff_level, or -1 to check the replay only. */
#pragma once

#include <footfall/footfall.h>

#define EXPANDER_FROM_LIBRARY "../libexec/footfall/footfall-expander"

enum { EXPANDER_RECORDING = 3, EXPANDER_OUTPUT, EXPANDER_REPORTS }; /* its descriptors */

/* It writes these as it goes. The last has `is_final` set. */
struct expander_report {
    uint64_t done, total;
    bool is_final;
    ff_status status;
    ff_error error;
};
