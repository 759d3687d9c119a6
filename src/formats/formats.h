/* formats.h: find an export format by its name, and run it. */
#pragma once

#include "formats/base/export.h"

extern const struct exporter *const exporters[]; /* ends with NULL */

/* Ignores letter case. An unknown name is an FF_ERR_ARGUMENT that suggests near ones. */
ff_status exporter_find(const char *name, const struct exporter **exporter, ff_error *error);

/* Checks the level, the options and the room on the disk, then runs the format. */
ff_status export_run(const struct exporter *exporter, struct export_job *job, ff_error *error);
