/* report.h: one HTML page about a trace, which needs no other file and no network. */
#pragma once

#include "model/select.h"
#include "util/writer.h"

#include <jansson.h>

/* Adds to the object `data` all that the page shows. `note` is told of a part that
 * had to be left out. */
ff_status report_gather(const struct view *view, void (*note)(const char *message), json_t *data,
                        ff_error *error);

void report_write_page(struct writer *out, const json_t *data);
