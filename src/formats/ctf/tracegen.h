/* tracegen.h: the formats that the `tracegen` command writes. */
#pragma once

#include "formats/base/export.h"

extern const struct exporter tracegen_exporter;
/* The metadata and an empty stream, as tracegen leaves with --trace-mem=no. */
extern const struct exporter empty_tracegen_exporter;
