/* regions.h: representative regions, as text and as JSON. */
#pragma once

#include "analysis/regions/regions.h"
#include "render/json.h"

/* With `is_cut`, they also say where each region lies in the trace that was cut. */
void regions_print(struct writer *out, const struct regions *regions, bool is_cut);
json_t *regions_json(const struct regions *regions, bool is_cut);
