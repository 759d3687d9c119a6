/* pack.h: add files to a recording. */
#pragma once

#include <footfall/footfall.h>

struct packed_file {
    const char *path; /* to keep it under */
    int descriptor;
};

/* Writes the whole recording to `output`, with these files kept in it too. */
ff_status recording_pack(ff_trace *trace, const struct packed_file *files, size_t count, int output,
                         ff_error *error);
