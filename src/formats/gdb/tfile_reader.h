/* tfile_reader.h: read the trace files that GDB's `tsave` writes. */
#pragma once

#include "formats/base/foreign.h"

bool is_tfile(const char *path);

/* Gives the events that GDB's CTF would hold for the same frames. */
ff_status tfile_read(const char *path, foreign_visit *visit, void *data, ff_error *error);
