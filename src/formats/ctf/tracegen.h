/* tracegen.h: what the `tracegen` command needs besides the format's row. */
#pragma once

#include "formats/export.h"

/* The metadata and an empty stream, as tracegen leaves with --trace-mem=no. */
extern const struct exporter empty_tracegen_exporter;
