/* sharing.h: the cache lines that threads fight over, as text and as JSON. */
#pragma once

#include "analysis/sharing/sharing.h"
#include "render/json.h"

void sharing_print(struct writer *out, const struct view *view, const struct sharing *sharing);
json_t *sharing_json(const struct sharing *sharing);
