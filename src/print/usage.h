/* usage.h: the forms of what `top` adds up. Each table has at most `limit` rows. */
#pragma once

#include "analysis/usage/usage.h"
#include "render/json.h"

json_t *usage_json(const struct usage *usage, uint64_t limit);
void usage_write_text(struct writer *out, const struct usage *usage, uint64_t limit);
