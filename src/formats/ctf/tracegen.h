/* tracegen.h: the formats that the `tracegen` command writes. */
#pragma once

#include "formats/base/export.h"

/* Refuses a directory whose `metadata` or `stream` is anything but an earlier trace in this layout,
 * ours or tracegen's own. */
ff_status tracegen_check_directory(const char *directory, ff_error *error);

extern const struct exporter tracegen_exporter;
/* The metadata and an empty stream, as tracegen leaves with --trace-mem=no. */
extern const struct exporter empty_tracegen_exporter;
