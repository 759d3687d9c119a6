/* diff.h: the forms of a comparison. Each shows the first `limit` sites. */
#pragma once

#include "analysis/diff/builds.h"
#include "analysis/diff/diff.h"
#include "render/json.h"

/* `builds` is from different_builds(). */
json_t *diff_json(const struct diff_result *result, const GArray *builds, uint64_t limit);
void diff_write_text(struct writer *out, const struct diff_result *result, uint64_t limit);
